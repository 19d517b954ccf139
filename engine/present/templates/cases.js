// Finds cases, and opens each to its reasons. Without this script every row shows, and none opens.
// Users' text is only ever set as text.
const FIRST_ROWS = 25;
const MORE_ROWS = 1000;
const TREATMENTS = {
  accept: "is treated as having",
  defer: "is left to a person, to judge whether it has",
  reject: "is treated as not having",
};

const thousands = number => number.toLocaleString("en");
const signed = points => (points > 0 ? "+" : "") + thousands(points);
const forShell = text => (/^\w[\w.@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// 0 for the id itself, then higher for a poorer match, and -1 for none.
function rank(id, sought) {
  const [folded, wanted] = [id.toLowerCase(), sought.toLowerCase()];
  return [id === sought, folded === wanted, folded.startsWith(wanted), folded.includes(wanted)].indexOf(true);
}

class Finder {
  constructor(root) {
    this.root = root;
    [this.search, this.decision, this.outcome] = root.querySelectorAll("input, select");
    this.body = root.querySelector("tbody");
    this.more = root.querySelector(".more");
    this.data = JSON.parse(root.querySelector("script").textContent);
    this.cases = [...this.body.rows].map(row => ({ row, id: row.cells[0].textContent, why: null }));

    root.addEventListener("input", () => this.show(FIRST_ROWS));
    this.more.addEventListener("click", () => this.show(this.most + MORE_ROWS));
    // A browser may put the controls back as they were, and say nothing.
    addEventListener("pageshow", () => setTimeout(() => this.show(this.most)));
    for (const link of document.querySelectorAll(`a.case[href="#${root.parentNode.id}"]`)) {
      link.addEventListener("click", () => this.find(link.textContent));
    }
    root.querySelector(".controls").hidden = false;
    this.show(FIRST_ROWS);
  }

  find(id) {
    this.search.value = id;
    this.decision.value = this.outcome.value = "";
    this.show(FIRST_ROWS);
    const found = this.cases.find(one => one.id === id);
    if (found && !found.why) this.toggle(found);
  }

  passes({ row }) {
    const outcome = row.lastElementChild.textContent;
    return ["", row.className].includes(this.decision.value) && ["", outcome].includes(this.outcome.value);
  }

  show(most) {
    this.most = most;
    const sought = this.search.value.trim();
    const named = this.cases.map(one => [rank(one.id, sought), one]).filter(([place]) => place >= 0);
    named.sort(([one], [other]) => one - other);
    const found = named.map(([, one]) => one).filter(one => this.passes(one));
    const shown = found.slice(0, most);
    this.body.replaceChildren();
    for (const one of shown) {
      this.addButton(one);
      this.body.append(one.row, ...(one.why ? [one.why] : []));
    }
    this.more.hidden = found.length <= most;
    this.root.querySelector("output").value = this.status(shown.length, found.length, sought);
    const exact = named.length && named[0][0] <= 1 ? named[0][1] : null;
    this.explainAbsence(sought, exact);
  }

  status(shown, found, sought) {
    const filters = [];
    if (sought) filters.push(`the id contains “${sought}”`);
    if (this.decision.value) filters.push(`the decision is ${this.decision.selectedOptions[0].text}`);
    if (this.outcome.value) filters.push(`had the outcome: ${this.outcome.value}`);
    const total = thousands(Number(this.root.dataset.total));
    if (!filters.length) return `Showing ${thousands(shown)} of ${total} cases.`;
    return `Showing ${thousands(shown)} of ${total} cases. Filtered to the ${thousands(found)} on this page where ${filters.join(", and ")}.`;
  }

  explainAbsence(sought, exact) {
    const notice = this.root.querySelector(".missing");
    notice.hidden = !sought || (exact !== null && this.passes(exact));
    if (exact) {
      notice.replaceChildren(`Case ${exact.id} is on this page, but the other filters hide it.`);
      return;
    }
    const leftOut = Number(this.root.dataset.total) - this.cases.length;
    const closed = Number(this.root.dataset.closed);
    const elsewhere = [];
    if (leftOut) elsewhere.push(`the ${thousands(leftOut)} left out of this page`);
    if (closed) elsewhere.push(`the ${thousands(closed)} withdrawn or erased`);
    if (!elsewhere.length) {
      notice.replaceChildren(`No case has exactly the id “${sought}”.`);
      return;
    }
    const words = `No case on this page has exactly the id “${sought}”. It may be among ${elsewhere.join(", or ")}. Ask the log: `;
    notice.replaceChildren(words, this.command(sought));
  }

  command(id) {
    return element("code", {}, `trisect report LOG --case ${forShell(id)}${this.root.dataset.options} -o dossier.html`);
  }

  addButton(one) {
    if (one.button) return;
    one.button = element("button", { ariaExpanded: "false" }, one.id);
    one.row.cells[0].replaceChildren(one.button);
    one.row.addEventListener("click", () => this.toggle(one));
  }

  toggle(one) {
    if (one.why) {
      one.why.remove();
      one.why = null;
    } else {
      const cell = element("td", { colSpan: one.row.cells.length }, ...this.explanation(one));
      one.why = element("tr", { className: "why" }, cell);
      one.row.after(one.why);
    }
    one.button.ariaExpanded = String(one.why !== null);
  }

  explanation({ row, id }) {
    const [grounds, reasons, terms] = this.data.whys[row.dataset.why];
    const phrase = place => this.data.phrases[place];
    const [label, probability] = [row.cells[1].textContent, row.cells[2].textContent];
    const decision = `The decision on ${id} is ${label}: it ${TREATMENTS[row.className]} the outcome ${this.root.dataset.outcome}.`;
    const sentences = [probability === "none" ? "It has no probability." : `The probability of that is ${probability}.`];
    sentences.push(...grounds.map(phrase));
    if ("acted" in row.dataset) sentences.push(`A person last decided ${row.dataset.acted}.`);
    if ("conflict" in row.dataset) sentences.push("It is treated as having more than one outcome, which cannot all be right.");
    const parts = [element("div", {}, element("h4", {}, "Reasons"), element("ul", {}, ...reasons.map(place => element("li", {}, phrase(place)))))];
    if (terms.length) {
      const total = terms.reduce((sum, [, points]) => sum + points, 0);
      const lines = [...terms.map(([place, points]) => [phrase(place), points]), ["in all", total]];
      const items = lines.flatMap(([words, points]) => [element("dt", {}, words), element("dd", {}, signed(points))]);
      parts.push(element("div", {}, element("h4", {}, "Points"), element("dl", { className: "sum" }, ...items)));
    }
    return [
      element("p", {}, element("b", {}, decision), " ", sentences.join(" ")),
      element("div", { className: "columns" }, ...parts),
      element("p", { className: "aside" }, "For its history, and what would change the decision, make its dossier: ", this.command(id)),
    ];
  }
}

for (const root of document.querySelectorAll(".finder")) new Finder(root);
