// Without this script every row shows.
for (const finder of document.querySelectorAll(".finder")) {
  const [words, region] = finder.querySelectorAll("input, select");
  const [count, more] = [finder.querySelector("output"), finder.querySelector("button")];
  const rows = [...finder.querySelectorAll("tbody tr")];
  const texts = rows.map(row => [...row.cells].map(cell => cell.textContent).join("\n").toLowerCase());
  let most = 25;
  const show = () => {
    const wanted = words.value.toLowerCase().split(/\s+/);
    let found = 0;
    rows.forEach((row, place) => {
      const matches = wanted.every(word => texts[place].includes(word)) && ["", row.className].includes(region.value);
      row.hidden = !matches || ++found > most;
    });
    count.value = `Showing ${Math.min(found, most).toLocaleString("en")} of ${found.toLocaleString("en")}`;
    more.hidden = found <= most;
  };
  finder.addEventListener("input", show);
  more.addEventListener("click", () => { most = Infinity; show(); });
  finder.querySelector(".controls").hidden = false;
  show();
}
