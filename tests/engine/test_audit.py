"""Time travel, histories, explanations, differences and what-ifs, against brute force on random stories."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from fractions import Fraction as F

import pytest
from naive import Naive
from stories import accepted, step_ends, story, told
from support import MODEL, REVIEWER, given, opened, table

import trisect

SEEDS = pytest.mark.parametrize("seed", range(15))


def decisions(view):
    return {(row.case, row.target): row.decision for row in view.cases()}


def answers(view):
    targets, cases = list(view.model.targets), sorted({row.case for row in view.cases()})
    return (
        view.cases(),
        view.rules(),
        [(row.case, row.since) for row in view.cases(unattended=True)],
        [view.regions(target, by=name) for target in targets for name in ("secret", "size")],
        [view.explain(case, target) for case in cases for target in targets],
        [[(e.position, e.decision, e.reason) for e in view.history(case, targets[0], events=True)] for case in cases],
    )


@SEEDS
def test_the_state_as_of_a_point_is_a_replay_of_that_prefix(seed):
    engine, model, receipts = told(seed)
    replayed, naive = (
        trisect.create(":memory:", model),
        Naive(model | {"estimator": engine.as_of(1).model.estimator.given()}),
    )
    for number, (event, receipt) in enumerate(receipts):
        replayed.append(event)
        naive = naive.append({key: value for key, value in event.items() if value is not None or key == "probability"})
        if number % 7 == seed % 7:
            assert answers(engine.as_of(receipt.position)) == answers(replayed)
            assert table(engine.as_of(receipt.position)) == naive.table()


@pytest.mark.parametrize(
    ("seed", "cases", "length"), [*((seed, 12, 70) for seed in range(15)), (30, 150, 400), (31, 150, 400)]
)
def test_a_history_is_the_changes_seen_live(seed, cases, length):
    engine, _, receipts = told(seed, cases=cases, length=length)
    steps, seen, last = [step for _, receipt in receipts for step in receipt.steps], {}, {}
    for step in steps:
        rows = {(row.case, row.target): row for row in engine.as_of(step.position).cases()}
        for key in last.keys() | rows.keys():
            row = rows.get(key)
            if last.get(key) != (now := row and row.decision):
                own = getattr(step.events[0], "case", None) == key[0]
                changes = (c for c in step.changes if not c.case and (c.block, c.target) == (row.block, key[1]))
                reason = "own" if own else next((change.reason for change in changes), "model")
                seen.setdefault(key, []).append(
                    (step.position, step.events[0].at, now, reason, row and row.probability)
                )
                last[key] = now
    for (case, target), expected in seen.items():
        assert [
            (e.position, e.at, e.decision, e.reason, e.probability) for e in engine.history(case, target)
        ] == expected
    assert engine.changes() == tuple(change for step in steps for change in step.changes)


def test_a_history_passes_over_quiet_stretches_but_misses_no_flip():
    outcomes = ["t"] * 300 + ["outside"] * 900 + ["t"] * 1700 + ["pending", "t", "outside"] * 100
    engine = given(REVIEWER, *(opened(f"c{number}", outcome) for number, outcome in enumerate(outcomes)))
    expected, k, n = [], 0, 0
    for position, outcome in enumerate(outcomes, 3):
        k, n = k + (outcome == "t"), n + (outcome != "pending")
        decision = "accept" if F(k, n) >= F(3, 5) else "reject" if F(k, n) <= F(3, 10) else "defer"
        expected += [(position, decision)] * (not expected or expected[-1][1] != decision)
    assert [(entry.position, entry.decision) for entry in engine.history("c0")] == expected
    assert len(expected) == 5


@SEEDS
def test_a_what_if_is_really_appending_to_a_copy(seed, tmp_path):
    model, events = story(seed)
    with trisect.create(tmp_path / "log.db", model) as engine:
        middle = engine.append(*events[:30]).position
        engine.append(*events[30:50])
    before = (tmp_path / "log.db").read_bytes()
    copy = trisect.create(":memory:", model)
    with trisect.connect(tmp_path / "log.db", read_only=True) as engine:
        copy.append(*events[:40])
        assert answers(engine.as_of(middle).what_if(*events[30:40])) == answers(copy)
        copy.append(*events[40:])
        supposed = engine.what_if(*events[50:])
        assert answers(supposed) == answers(copy)
        real, would = decisions(engine), decisions(copy)
        differing = {(e.case, e.before, e.after) for e in supposed.effect("a").cases if e.before != e.after}
        pairs = {(case, real.get((case, "a")), would.get((case, "a"))) for case, _ in real | would}
        assert differing == {each for each in pairs if each[1] != each[2]}
    assert (tmp_path / "log.db").read_bytes() == before


@SEEDS
def test_a_what_if_without_steps_is_the_story_without_them(seed):
    engine, model, receipts = told(seed)
    starts = [
        next(s.position - len(s.events) + 1 for s in r.steps if s.events[0].type != "matured") for _, r in receipts
    ]
    dropped, copy, skipped = {3 + seed, 40}, trisect.create(":memory:", model), []
    for number, (event, _) in enumerate(receipts):
        if number not in dropped and not accepted(copy, event):
            skipped.append(starts[number])
    supposed = engine.what_if(without=[starts[number] for number in dropped])
    assert answers(supposed) == answers(copy)
    assert [each.position for each in supposed.skipped] == skipped


def test_a_what_if_does_not_fire_what_an_import_overruled():
    engine = given(REVIEWER, opened("Z"), transfers={"big": {"into": "t", "when": {"size": {"at_least": 20}}}})
    for size in (1, 25):
        trisect.import_table(
            engine,
            [{"id": case, "colour": "red", "size": size, "is": outcome} for case, outcome in ("A-", "Bt")],
            id="id",
            outcome="is",
            target="t",
        )
    assert engine.what_if(without=3).decide("A").outcome == engine.decide("A").outcome == "outside"


@SEEDS
def test_a_diff_and_its_flows_equal_brute_force(seed):
    engine, _, receipts = told(seed)
    ends = step_ends(receipts)
    start, end = ends[10], ends[-5]
    was, now = ({row.case: row.decision for row in engine.as_of(point).cases("a")} for point in (start, end))
    diff = engine.diff(start, end, "a")
    pairs = Counter((was.get(case, "absent"), now.get(case, "absent")) for case in was | now)
    assert +Counter({(a, b): count for a, row in diff.matrix.items() for b, count in row.items()}) == pairs
    assert diff.membership.after == {row.case for row in engine.as_of(end).cases("a", outcome="a")}
    assert sum(each.cases * (2 * each.inwards - 1) for each in diff.transfers) == len(diff.membership.after) - len(
        diff.membership.before
    )
    flows, outcomes = Counter(), {}
    for step in (step for _, receipt in receipts for step in receipt.steps):
        for event in step.events:
            if event.type == "opened":
                outcomes[event.case] = event.outcome
            elif event.type.startswith("migrated"):
                was, now = outcomes[event.case], getattr(event, "target", "outside")
                outcomes[event.case] = now
                if start < step.position <= end and ("a" in (was, now) or (was, now) == ("pending", "outside")):
                    points = step.position - len(step.events), step.position
                    flows[
                        event.via, now == "a", *(decisions(engine.as_of(p)).get((event.case, "a")) for p in points)
                    ] += 1
            elif event.type == "matured":
                outcomes[event.case] = outcomes[event.case].replace("pending", "outside")
    assert {(f.via, f.inwards, f.before, f.after): f.cases for f in engine.flows(start, end, "a")} == flows


@SEEDS
def test_groups_and_waits_equal_brute_force(seed):
    engine, _, _ = told(seed)
    rows = engine.cases("a")
    expected = Counter((engine.explain(row.case, "a").values["secret"], row.decision) for row in rows)
    groups = engine.regions("a", by="secret")
    assert +Counter({(g.value, d): getattr(g, d) for g in groups for d in ("accept", "defer", "reject")}) == expected
    assert sum(group.rejected_members for group in groups) == sum(
        r.evidence and (r.outcome, r.decision) == ("a", "reject") for r in rows
    )
    waiting = {}
    for row in rows:
        last = engine.history(row.case, "a")[-1]
        if row.decision == "defer" and not any(action.position > last.position for action in row.actions):
            waiting[row.case] = last.at
    assert {row.case: row.since for row in engine.cases("a", unattended=True)} == waiting


def acted(case, decision, **more):
    return {"type": "acted", "case": case, "decision": decision, **more}


def test_overrides_outdated_actions_and_unattended_cases():
    engine = given(
        REVIEWER, *(opened(case, at="2024-01-01", colour=case[0]) for case in ("a1", "a2", "a3", "b1", "b2"))
    )
    engine.append(acted("a1", "accept"), acted("a2", "reject"), acted("b1", "accept"))
    engine.append(opened("a0", "t", at="2024-01-05", colour="a"), acted("a3", "reject", by="lead", note="why"))

    def cases(view=engine, **only):
        return [row.case for row in view.cases(**only)]

    assert (cases(overridden=True), cases(outdated=True), cases(unattended=True)) == (["a3"], ["a2"], ["b2"])
    (action,) = engine.decide("a3").actions
    assert (action.by, action.note, action.said, action.override) == ("lead", "why", "accept", True)
    assert engine.as_of(7).cases(unattended=True)[0].waited == timedelta(0)
    assert engine.cases(unattended=True)[0].waited > timedelta(days=365)
    engine.append(opened("a4", "outside", colour="a"))
    assert cases(unattended=True) == ["b2", "a1", "a2", "a3", "a0", "a4"]
    engine.append({"type": "withdrawn", "case": "a3"}, opened("a3"))
    assert (cases(overridden=True), cases(engine.as_of(12), overridden=True)) == (["a3"], ["a3"])
    assert (engine.cases(overridden=True)[0].withdrawn, engine.decide("a3").actions) == (True, ())


def test_known_at_cuts_by_when_it_was_recorded():
    engine = given(REVIEWER, opened("A", at="2024-01-01"), opened("B", at="2024-03-01"))
    time.sleep(0.002)
    then = datetime.now(UTC)
    time.sleep(0.002)
    engine.append({"type": "migrated_in", "case": "A", "at": "2024-02-01"})
    assert (engine.known_at(then).decide("B").decision, engine.decide("B").decision) == ("defer", "accept")
    assert (engine.as_of("2024-06-01").position, engine.known_at(then).as_of("2024-06-01").position) == (5, 4)
    assert [(entry.reason, entry.late) for entry in engine.history("B")] == [("own", False), ("peer", True)]


@SEEDS
def test_an_explanation_adds_up(seed):
    engine, _, _ = told(seed)
    for row in engine.cases("a")[:4]:
        found = engine.explain(row.case, "a")
        assert {opinion.reviewer: opinion.vote for opinion in found.opinions} == row.votes
        for opinion in found.opinions:
            assert not opinion.expected_losses or opinion.expected_losses[opinion.vote] == min(
                opinion.expected_losses.values()
            )
        if found.estimator == "ratio" and not engine.model.horizon:
            for flip in found.flips:
                outcome, count = "a" if flip.members else "outside", flip.members + flip.non_members
                more = [
                    {"type": "opened", "case": f"n{i}", "values": found.values, "outcome": outcome}
                    for i in range(count)
                ]
                assert engine.what_if(*more).decide(row.case, "a").decision == flip.decision
                assert engine.what_if(*more[1:]).decide(row.case, "a").decision != flip.decision


def test_the_pulls_multiply_to_the_prior():
    cases = [opened(f"c{n}", "t" if n % 3 == 0 or n % 8 == 2 else "outside", colour=n % 2, size=n) for n in range(40)]
    engine = given(REVIEWER, *cases, {"type": "fitted"}, estimator="blended")
    found, members = engine.explain("c4"), engine.regions().members
    odds = F(members + 1, 40 - members + 1) * found.pulls[0].factor * found.pulls[1].factor
    assert found.prior == odds / (1 + odds)
    assert found.probability == (found.member_count + 20 * found.prior) / (found.evidence_count + 20)


def test_who_disagreed():
    bold = REVIEWER | {"reviewer": "bold", "thresholds": {"alpha": 0.5, "beta": 0.1}}
    found = given(REVIEWER, bold, opened("A", "t"), opened("B", "outside")).explain("A")
    assert (found.decision, found.dissenters) == ("defer", ("bold",))
    assert "Reviewer bold would say accept." in found.sentences


def test_what_to_find_out_next():
    attributes = {"test": {"cost": 0.05}, "dear": {"cost": 9}, "noise": {}, "id": {}, "later": {}}
    reviewer = {"type": "reviewer_joined", "reviewer": "r", "losses": {"accept": 2, "defer": 0.8, "reject": 2}}
    cases = [
        opened(f"c{n}", "t" if n % 2 else "outside", test=n % 2, dear=n % 2, noise=n // 4, id=n, later=0)
        for n in range(8)
    ]
    afterwards = [{"type": "revised", "case": f"c{n}", "values": {"later": n % 2}} for n in range(8)]
    found = given(reviewer, *cases, *afterwards, opened("new", later=0), attributes=attributes, use=[]).explain("new")
    gain = F(4, 5) - 2 * F(1, 6)  # Either result comes half the time, and leaves 1/6 to be wrong.
    expected = {"test": gain - F(1, 20), "dear": gain - 9, "noise": 0, "id": 0, "later": 0}
    assert ({each.attribute: each.worth for each in found.prospects}, found.next.attribute) == (expected, "test")


@SEEDS
def test_the_feed_resumes_anywhere(seed):
    engine, _, _ = told(seed)
    whole, position, parts = engine.changes(), 0, []
    while position < engine.position:
        feed = engine.changes(after=position, limit=1 + seed)
        position, parts = feed.position, [*parts, *feed]
    assert tuple(parts) == whole
    for after in range(0, engine.position + 1, 9):
        assert engine.changes(after=after) == tuple(change for change in whole if change.position > after)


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
        (lambda e: e.cases(overriden=True), 'Did you mean "overridden"'),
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
    frame = engine.cases().to_frame()
    assert list(frame["case"]) == ["<b>A", "B"]
    assert (frame["probability"].dtype, frame["where.colour"][0], frame["thresholds.r.alpha"][0]) == (float, "red", 0.6)
    assert str(engine.history("B").to_frame()["at"].dt.tz) == "UTC"
    assert engine.regions().to_frame()["accept"][0] == engine.regions().to_dict()["accept"] == 1
    for result in (engine.cases(), engine.explain("<b>A"), engine.diff(1), engine.history("<b>A")):
        assert "&lt;b&gt;A" in result._repr_html_()
        assert "<b>" not in result._repr_html_()


def test_streamed_cases_are_of_one_moment_whatever_happens_between_pages(monkeypatch):
    monkeypatch.setattr("trisect.engine.read.listing.PAGE", 2)
    engine = given(REVIEWER, *(opened(f"c{n}") for n in range(5)), acted("c3", "accept"), labels={"defer": "ask"})
    expected, rows = engine.cases(), engine.each_case(decision="ask")
    first = next(rows)
    engine.append(opened("new", "t"))
    with ThreadPoolExecutor() as pool:
        assert (first, *pool.submit(list, rows).result()) == expected
    assert (len(expected), bool(expected[3].actions), len(engine.cases(limit=3))) == (5, True, 3)


def test_known_at_never_cuts_through_a_batch():
    engine = given(REVIEWER, *(opened(f"c{n}") for n in range(50)))
    assert engine.known_at(engine.events("c20")[0].recorded).position == 52
    assert engine.known_at("2200-01-01").cases(unattended=True)[0].waited < timedelta(days=1)


def test_a_supposed_event_with_no_date_matures_nothing():
    engine = given(opened("A", at="2020-01-01"), REVIEWER, horizon="30d")
    assert engine.what_if({"type": "opened", "case": "B"}).regions().evidence == 0
