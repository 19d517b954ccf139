"""Time travel, histories, explanations, differences and what-ifs, against brute force on random stories."""

import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from fractions import Fraction as F
from itertools import chain, product

import pytest
from naive import Naive
from stories import SCORECARD_SEEDS, accepted, seeds, step_ends, told
from support import MODEL, REVIEWER, cards, given, opened, table

import trisect

SEEDS = pytest.mark.parametrize("seed", seeds(15))


def decisions(view):
    return {(row.case, row.target): row.decision for row in view.cases()}


def answers(view):
    """What a view says to every kind of question, so that two views can be compared."""
    targets = list(view.model.targets)
    cases = sorted({row.case for row in view.cases()})
    cases = sorted(cases, key=len)[:12]  # A story is about those with short ids. The rest are its crowd.
    return {
        "cases": view.cases(),
        "rules": view.rules(),
        "unattended": [(row.case, row.since) for row in view.cases(unattended=True)],
        "groups": [view.regions(target, by=name) for target, name in product(targets, ("secret", "size"))],
        "explanations": [view.explain(case, target) for case, target in product(cases, targets)],
        "histories": [brief_history(view, case, targets[0]) for case in cases],
    }


def brief_history(view, case, target):
    return [(entry.position, entry.decision, entry.reason) for entry in view.history(case, target, events=True)]


def all_steps(receipts):
    steps = []
    for _, receipt in receipts:
        steps.extend(receipt.steps)
    return steps


def position_before(step):
    return step.position - len(step.events)


def without_blanks(event):
    """Drop the fields that are None. A probability of None stays, because it ends an assessment."""
    return {field: value for field, value in event.items() if value is not None or field == "probability"}


@pytest.mark.parametrize("seed", SCORECARD_SEEDS)
def test_in_a_story_under_the_scorecard_fits_move_decisions(seed):
    """Otherwise every test on these stories would pass by deferring."""
    engine, _, _ = told(seed)
    assert {change.after for change in engine.changes()} == {"accept", "defer", "reject"}
    assert "fit" in {change.reason for change in engine.changes()}
    assert engine.cases("a")[0].probability is not None


@SEEDS
@pytest.mark.slow
def test_the_state_as_of_a_point_is_a_replay_of_that_prefix(seed):
    engine, model, receipts = told(seed)
    replayed = trisect.create(":memory:", model)
    first_estimator = engine.as_of(1).model.estimator.given()
    naive = Naive(model | {"estimator": first_estimator})
    for number, (event, receipt) in enumerate(receipts):
        replayed.append(event)
        naive = naive.append(without_blanks(event), cards=cards(receipt.steps))
        if number % 7 == seed % 7:
            assert answers(engine.as_of(receipt.position)) == answers(replayed)
            assert table(engine.as_of(receipt.position)) == naive.table()


def reason_for_change(step, case, target, row):
    """Why a case's decision changed in this step: its own event, a change to its block, or else the model."""
    if getattr(step.events[0], "case", None) == case:
        return "own"
    for change in step.changes:
        if not change.case and change.block == row.block and change.target == target:
            return change.reason
    return "model"


def histories_seen_live(engine, steps):
    """The history of each case and target, found by listing every decision after every step."""
    histories = defaultdict(list)
    last_decisions = {}
    for step in steps:
        rows = {(row.case, row.target): row for row in engine.as_of(step.position).cases()}
        for case, target in last_decisions.keys() | rows.keys():
            row = rows.get((case, target))
            decision = probability = None
            if row is not None:
                decision = row.decision
                probability = row.probability
            if decision != last_decisions.get((case, target)):
                reason = reason_for_change(step, case, target, row)
                histories[case, target].append((step.position, step.events[0].at, decision, reason, probability))
                last_decisions[case, target] = decision
    return histories


@pytest.mark.parametrize(
    ("seed", "cases", "length"), [*((seed, 12, 70) for seed in seeds(15)), (30, 150, 400), (31, 150, 400)]
)
@pytest.mark.slow
def test_a_history_is_the_changes_seen_live(seed, cases, length):
    engine, _, receipts = told(seed, cases=cases, length=length)
    steps = all_steps(receipts)
    for (case, target), expected in histories_seen_live(engine, steps).items():
        history = engine.history(case, target)
        entries = [(entry.position, entry.at, entry.decision, entry.reason, entry.probability) for entry in history]
        assert entries == expected
    live_changes = chain.from_iterable(step.changes for step in steps)
    assert engine.changes() == tuple(live_changes)


def reviewers_decision(probability):
    """What REVIEWER decides."""
    if probability >= F(3, 5):
        return "accept"
    if probability <= F(3, 10):
        return "reject"
    return "defer"


def test_a_history_passes_over_quiet_stretches_but_misses_no_flip():
    outcomes = ["t"] * 300 + ["outside"] * 900 + ["t"] * 1700 + ["pending", "t", "outside"] * 100
    openings = [opened(f"c{number}", outcome) for number, outcome in enumerate(outcomes)]
    engine = given(REVIEWER, *openings)

    expected = []
    counts = Counter()
    last_decision = None
    for position, outcome in enumerate(outcomes, 3):
        counts[outcome] += 1
        decision = reviewers_decision(F(counts["t"], counts["t"] + counts["outside"]))
        if decision != last_decision:
            expected.append((position, decision))
        last_decision = decision
    assert [(entry.position, entry.decision) for entry in engine.history("c0")] == expected
    assert len(expected) == 5


def moves_between(real, supposed, target):
    """The (case, before, after) of each case that two tables of decisions decide differently for this target."""
    moves = set()
    for case, _ in real | supposed:
        before = real.get((case, target))
        after = supposed.get((case, target))
        if before != after:
            moves.add((case, before, after))
    return moves


@SEEDS
@pytest.mark.slow
def test_a_what_if_is_really_appending_to_a_copy(seed, tmp_path):
    path = tmp_path / "log.db"
    _, model, receipts = told(seed)
    events = [event for event, receipt in receipts if receipt.steps]  # The same model again is no event.
    with trisect.create(path, model) as engine:
        middle = engine.append(*events[:-40]).position
        engine.append(*events[-40:-20])
    stored = path.read_bytes()

    copy = trisect.create(":memory:", model)
    with trisect.connect(path, read_only=True) as engine:
        copy.append(*events[:-30])
        supposed_in_the_past = engine.as_of(middle).what_if(*events[-40:-30])
        assert answers(supposed_in_the_past) == answers(copy)

        copy.append(*events[-30:])
        supposed = engine.what_if(*events[-20:])
        assert answers(supposed) == answers(copy)

        expected = moves_between(decisions(engine), decisions(copy), "a")
        effect = supposed.effect("a")
        moves = {(row.case, row.before, row.after) for row in effect.cases if row.before != row.after}
        assert moves == expected
    assert path.read_bytes() == stored


def position_of_given_event(receipt):
    """Where the event that was appended landed: after any cases that matured first."""
    step = next(step for step in receipt.steps if step.events[0].type != "matured")
    return position_before(step) + 1


@SEEDS
@pytest.mark.slow
def test_a_what_if_without_steps_is_the_story_without_them(seed):
    """Later events that are invalid without the dropped ones are skipped, and reported."""
    engine, model, receipts = told(seed)
    before_the_story = len(receipts) - 70
    receipts = [(event, receipt) for event, receipt in receipts if receipt.steps]  # The same model again is no event.
    positions = [position_of_given_event(receipt) for _, receipt in receipts]
    dropped = {before_the_story + 3 + seed % 15, before_the_story + 40}

    copy = trisect.create(":memory:", model)
    refused = []
    for number, (event, _) in enumerate(receipts):
        if number in dropped:
            continue
        if not accepted(copy, event):
            refused.append(positions[number])

    supposed = engine.what_if(without=[positions[number] for number in dropped])
    assert answers(supposed) == answers(copy)
    assert [skipped.position for skipped in supposed.skipped] == refused


def test_a_what_if_does_not_fire_what_an_import_overruled():
    """A grows big enough for the transfer, but the imported table says that it is not a member."""
    engine = given(REVIEWER, opened("Z"), transfers={"big": {"into": "t", "when": {"size": {"at_least": 20}}}})
    for size in (1, 25):
        rows = [
            {"id": "A", "colour": "red", "size": size, "is": "no"},
            {"id": "B", "colour": "red", "size": size, "is": "t"},
        ]
        trisect.import_table(engine, rows, id="id", outcome="is", target="t")
    assert engine.what_if(without=3).decide("A").outcome == "outside"
    assert engine.decide("A").outcome == "outside"


def decisions_on_a(view):
    return {row.case: row.decision for row in view.cases("a")}


def nonzero_cells(matrix):
    cells = Counter()
    for before, row in matrix.items():
        for after, count in row.items():
            if count > 0:
                cells[before, after] = count
    return cells


def migrations(steps):
    """Yield each migration's step and event, with the case's outcome before and after it."""
    outcomes = {}
    for step in steps:
        for event in step.events:
            if event.type == "opened":
                outcomes[event.case] = event.outcome
            elif event.type.startswith("migrated"):
                old_outcome = outcomes[event.case]
                outcomes[event.case] = getattr(event, "target", "outside")
                yield step, event, old_outcome, outcomes[event.case]
            elif event.type == "matured" and outcomes[event.case] == "pending" and not event.unobserved:
                outcomes[event.case] = "outside"


def flows_by_brute_force(engine, steps, start, end):
    """Count the migrations that concern target "a", by route, direction, and the decision before and after."""
    flows = Counter()
    for step, event, old_outcome, new_outcome in migrations(steps):
        enters_or_leaves = "a" in (old_outcome, new_outcome)
        settles_outside = old_outcome == "pending" and new_outcome == "outside"
        if start < step.position <= end and (enters_or_leaves or settles_outside):
            inwards = new_outcome == "a"
            before = decisions(engine.as_of(position_before(step))).get((event.case, "a"))
            after = decisions(engine.as_of(step.position)).get((event.case, "a"))
            flows[event.via, inwards, before, after] += 1
    return flows


@SEEDS
def test_a_diff_and_its_flows_equal_brute_force(seed):
    engine, _, receipts = told(seed)
    ends = step_ends(receipts)
    start = ends[10]
    end = ends[-5]
    before = decisions_on_a(engine.as_of(start))
    after = decisions_on_a(engine.as_of(end))
    diff = engine.diff(start, end, "a")

    moves = Counter((before.get(case, "absent"), after.get(case, "absent")) for case in before | after)
    assert nonzero_cells(diff.matrix) == moves

    members = {row.case for row in engine.as_of(end).cases("a", outcome="a")}
    assert diff.membership.after == members

    entered = sum(transfer.cases for transfer in diff.transfers if transfer.inwards)
    left = sum(transfer.cases for transfer in diff.transfers if not transfer.inwards)
    assert entered - left == len(diff.membership.after) - len(diff.membership.before)

    expected = flows_by_brute_force(engine, all_steps(receipts), start, end)
    flows = {(flow.via, flow.inwards, flow.before, flow.after): flow.cases for flow in engine.flows(start, end, "a")}
    assert flows == expected


@SEEDS
@pytest.mark.slow
def test_groups_and_waits_equal_brute_force(seed):
    engine, _, _ = told(seed)
    rows = engine.cases("a")

    expected = Counter()
    for row in rows:
        secret = engine.explain(row.case, "a").values["secret"]
        expected[secret, row.decision] += 1
    groups = engine.regions("a", by="secret")
    matrix = {group.value: {"accept": group.accept, "defer": group.defer, "reject": group.reject} for group in groups}
    assert nonzero_cells(matrix) == expected

    if any(group.evidence for group in groups):
        rejected_members, _ = engine.backtest("a").outcomes["reject"]
        assert sum(group.rejected_members for group in groups) == rejected_members

    waiting_since = {}
    for row in rows:
        history = engine.history(row.case, "a")
        acted_since = any(action.position > history[-1].position for action in row.actions)
        if row.decision == "defer" and not acted_since:
            waiting_since[row.case] = max(entry.at for entry in history)
    assert {row.case: row.since for row in engine.cases("a", unattended=True)} == waiting_since


def acted(case, decision, **more):
    return {"type": "acted", "case": case, "decision": decision, **more}


def case_ids(view, **filters):
    return [row.case for row in view.cases(**filters)]


def test_overrides_outdated_actions_and_unattended_cases():
    """The letter in a case's id is its block. Block a goes from defer to accept, and back to defer."""
    pending = [opened(case, at="2024-01-01", colour=case[0]) for case in ("a1", "a2", "a3", "b1", "b2")]
    engine = given(REVIEWER, *pending)
    engine.append(acted("a1", "accept"), acted("a2", "reject"), acted("b1", "accept"))
    engine.append(opened("a0", "t", at="2024-01-05", colour="a"), acted("a3", "reject", by="lead", note="why"))
    assert case_ids(engine, overridden=True) == ["a3"]
    assert case_ids(engine, outdated=True) == ["a2"]
    assert case_ids(engine, unattended=True) == ["b2"]

    (action,) = engine.decide("a3").actions
    assert action.by == "lead"
    assert action.note == "why"
    assert action.said == "accept"
    assert action.override is True

    assert engine.as_of(7).cases(unattended=True)[0].waited == timedelta(0)
    assert engine.cases(unattended=True)[0].waited > timedelta(days=365)

    engine.append(opened("a4", "outside", colour="a"))
    assert case_ids(engine, unattended=True) == ["b2", "a1", "a2", "a3", "a0", "a4"]

    # The override stays on record for the withdrawn case, and the reopened one starts with no actions.
    engine.append({"type": "withdrawn", "case": "a3"}, opened("a3"))
    assert case_ids(engine, overridden=True) == ["a3"]
    assert case_ids(engine.as_of(12), overridden=True) == ["a3"]
    assert engine.cases(overridden=True)[0].withdrawn is True
    assert engine.decide("a3").actions == ()


def test_known_at_cuts_by_when_it_was_recorded():
    engine = given(REVIEWER, opened("A", at="2024-01-01"), opened("B", at="2024-03-01"))
    time.sleep(0.002)
    then = datetime.now(UTC)
    time.sleep(0.002)
    engine.append({"type": "migrated_in", "case": "A", "at": "2024-02-01"})

    assert engine.known_at(then).decide("B").decision == "defer"
    assert engine.decide("B").decision == "accept"
    assert engine.as_of("2024-06-01").position == 5
    assert engine.known_at(then).as_of("2024-06-01").position == 4
    assert [(entry.reason, entry.late) for entry in engine.history("B")] == [("own", False), ("peer", True)]


def check_flip(engine, case, values, flip):
    """As many new cases as the flip names do change the decision, and one fewer does not."""
    outcome = "a" if flip.members else "outside"
    count = flip.members + flip.non_members
    peers = [{"type": "opened", "case": f"n{number}", "values": values, "outcome": outcome} for number in range(count)]
    assert engine.what_if(*peers).decide(case, "a").decision == flip.decision
    assert engine.what_if(*peers[1:]).decide(case, "a").decision != flip.decision


@SEEDS
def test_an_explanation_adds_up(seed):
    engine, _, _ = told(seed)
    for row in engine.cases("a")[:4]:
        explanation = engine.explain(row.case, "a")
        assert {opinion.reviewer: opinion.vote for opinion in explanation.opinions} == row.votes
        for opinion in explanation.opinions:
            losses = opinion.expected_losses
            if losses:
                assert losses[opinion.vote] == min(losses.values())
        if explanation.estimator == "ratio" and not engine.model.horizon:
            for flip in explanation.flips:
                check_flip(engine, row.case, explanation.values, flip)


def test_the_pulls_multiply_to_the_prior():
    """The prior's odds are the overall odds times each attribute's pull. It weighs as much as 20 cases."""
    cases = []
    for n in range(40):
        outcome = "t" if n % 3 == 0 or n % 8 == 2 else "outside"
        cases.append(opened(f"c{n}", outcome, colour=n % 2, size=n))
    engine = given(REVIEWER, *cases, {"type": "fitted"}, estimator="blended")
    explanation = engine.explain("c4")
    members = engine.regions().members

    overall_odds = F(members + 1, 40 - members + 1)
    odds = overall_odds * explanation.pulls[0].factor * explanation.pulls[1].factor
    assert explanation.prior == odds / (1 + odds)
    blended = (explanation.member_count + 20 * explanation.prior) / (explanation.evidence_count + 20)
    assert explanation.probability == blended


def test_who_disagreed():
    bold = REVIEWER | {"reviewer": "bold", "thresholds": {"alpha": 0.5, "beta": 0.1}}
    engine = given(REVIEWER, bold, opened("A", "t"), opened("B", "outside"))
    explanation = engine.explain("A")
    assert explanation.decision == "defer"
    assert explanation.dissenters == ("bold",)
    assert "Reviewer bold would say accept." in explanation.sentences


@pytest.mark.parametrize("use", [["common", "rare"], []])
def test_each_attribute_is_priced_on_as_many_of_the_latest_cases_as_it_needs(use, monkeypatch):
    """Both tell the outcome. Only one case in four has "rare", and the earliest have both the wrong way round."""
    for name, value in {"AT_ONCE": 8, "ENOUGH_OF_EACH": 8, "ENOUGH_A_VALUE": 1}.items():
        monkeypatch.setattr(f"trisect.engine.read.prospects.{name}", value)
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.8, "reject": 2}}
    cases = []
    for n in range(96):
        value = n % 2 if n >= 32 else 1 - n % 2
        cases.append(opened(f"c{n}", "t" if n % 2 else "outside", common=value, rare=value if n % 8 < 2 else None))
    assessed = {"type": "assessed", "probability": 0.5}
    engine = given(reviewer, *cases, assessed, opened("new"), attributes=["common", "rare"], use=use)

    gain = F(4, 5) - 2 * F(1, 10)  # Eight of each, and one more for each value.
    assert {row.attribute: row.gain for row in engine.explain("new").prospects} == {"common": gain, "rare": gain}


def test_what_to_find_out_next():
    """Of the attributes that give the outcome, "test" is cheap, "dear" is not, and "later" is known already."""
    attributes = {"test": {"cost": 0.05}, "dear": {"cost": 9}, "noise": {}, "id": {}, "later": {}}
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.8, "reject": 2}}
    cases = []
    for n in range(8):
        outcome = "t" if n % 2 else "outside"
        cases.append(opened(f"c{n}", outcome, test=n % 2, dear=n % 2, noise=n // 4, id=n, later=0))
    afterwards = [{"type": "revised", "case": f"c{n}", "values": {"later": n % 2}} for n in range(8)]
    engine = given(reviewer, *cases, *afterwards, opened("new", later=0), attributes=attributes, use=[])
    explanation = engine.explain("new")

    gain = F(4, 5) - 2 * F(1, 6)  # Either result comes half the time, and leaves 1/6 to be wrong.
    expected = {"test": gain - F(1, 20), "dear": gain - 9, "noise": 0, "id": 0}
    assert {prospect.attribute: prospect.worth for prospect in explanation.prospects} == expected
    assert explanation.next.attribute == "test"


@SEEDS
@pytest.mark.slow
def test_the_feed_resumes_anywhere(seed):
    engine, _, _ = told(seed)
    whole = engine.changes()

    collected = []
    position = 0
    while position < engine.position:
        feed = engine.changes(after=position, limit=1 + seed % 15)
        collected.extend(feed)
        position = feed.position
    assert tuple(collected) == whole

    for after in range(0, engine.position + 1, 9):
        rest = tuple(change for change in whole if change.position > after)
        assert engine.changes(after=after) == rest


def test_the_feed_waits_for_an_append(tmp_path):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        position = engine.append(REVIEWER, opened("A")).position
        assert engine.changes(after=position, wait=0.01).position == position
        later = threading.Timer(0.05, engine.append, [opened("B", "t")])
        later.start()
        assert {change.after for change in engine.changes(after=position, wait=60)} == {"accept"}
        later.join()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda e: e.explain("Anne"), 'unknown case "Anne". Did you mean "Anna"'),
        (lambda e: e.as_of(2).history("Anna"), "it opened at position 3, on 2024-01-05"),
        (lambda e: e.diff("frist"), 'Did you mean "first"\\? .* from 1 to 4'),
        (lambda e: e.diff(9), "Choose from 1 to 4"),
        (lambda e: e.diff(4, 2), "Swap them"),
        (lambda e: e.as_of("2023-01-01"), "Choose 2024-01-05 or later; its last event is from 2024-02-01"),
        (lambda e: e.known_at("2024-06-01"), "the log was written from"),
        (lambda e: e.known_at("soon"), "not a date"),
        (lambda e: e.regions(by="color"), 'Did you mean "colour"'),
        (lambda e: e.cases(order_by="point"), 'Did you mean "points"'),
        (lambda e: e.what_if(without=1), "cannot do without it"),
        (lambda e: e.what_if(opened("Anna")), "event 1: .* already open"),
        (lambda e: e.lineage("Anna", event=3), "Give the event alone"),
        (lambda e: e.changes(after=5), "Choose from 0 to 4"),
        (lambda e: e.changes(after=-1), "from 0 up"),
    ],
)
def test_bad_questions_say_what_there_is(ask, message):
    engine = given(REVIEWER, opened("Anna", at="2024-01-05") | {"tag": "first"}, opened("B", at="2024-02-01"))
    with pytest.raises(trisect.InvalidInput, match=message):
        ask(engine)


def test_results_become_frames_and_notebook_tables():
    engine = given(REVIEWER, opened("<b>A", "t", colour="red", size=12), opened("B"))
    cases = engine.cases().to_frame()
    assert list(cases["case"]) == ["<b>A", "B"]
    assert cases["probability"].dtype == float
    assert cases["where.colour"][0] == "red"
    assert cases["thresholds.r.alpha"][0] == 0.6

    history = engine.history("B").to_frame()
    assert str(history["at"].dt.tz) == "UTC"

    assert engine.regions().to_frame()["accept"][0] == 1
    assert engine.regions().to_dict()["accept"] == 1

    for result in (engine.cases(), engine.explain("<b>A"), engine.diff(1), engine.history("<b>A")):
        assert "&lt;b&gt;A" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_streamed_cases_are_of_one_moment_whatever_happens_between_pages(monkeypatch):
    monkeypatch.setattr("trisect.engine.read.listing.PAGE", 2)
    pending = [opened(f"c{n}") for n in range(5)]
    engine = given(REVIEWER, *pending, acted("c3", "accept"), labels={"defer": "ask"})
    expected = engine.cases()

    rows = engine.each_case(decision="ask")
    first = next(rows)
    engine.append(opened("new", "t"))
    with ThreadPoolExecutor() as pool:
        rest = pool.submit(list, rows).result()
    assert (first, *rest) == expected
    assert len(expected) == 5
    assert expected[3].actions
    assert len(engine.cases(limit=3)) == 3


def test_known_at_never_cuts_through_a_batch():
    engine = given(REVIEWER, *(opened(f"c{n}") for n in range(50)))
    mid_batch = engine.events("c20")[0].recorded
    assert engine.known_at(mid_batch).position == 52
    longest_waiting = engine.known_at("2200-01-01").cases(unattended=True)[0]
    assert longest_waiting.waited < timedelta(days=1)


def test_a_supposed_event_with_no_date_matures_nothing():
    engine = given(opened("A", at="2020-01-01"), REVIEWER, horizon="30d")
    assert engine.what_if({"type": "opened", "case": "B"}).regions().evidence == 0
