"""Public data sets, where they lie beside the project."""

import csv
import gzip
import json
from datetime import datetime

import pytest
from support import HEART_COLUMNS, SHARED, needs_shared, split, sql, table

import trisect

pytestmark = [needs_shared, pytest.mark.slow]
TABLES = SHARED / "data" / "tables"
HISTORIES = SHARED / "data" / "histories"
RATIO = {"estimator": "ratio", "thresholds": "0.6,0.3"}
COMPAS = RATIO | {
    "outcome": "two_year_recid",
    "target": "1",
    "cuts": "priors_count=1,4",
    "use": "sex,age_cat,c_charge_degree,priors_count",
}


def counts(summary):
    (regions,) = summary.regions
    return {name: getattr(regions, name) for name in ("cases", "blocks", "accept", "defer", "reject")}


def test_compas_as_a_table():
    summary = trisect.import_table(":memory:", HISTORIES / "compas.csv", **COMPAS)
    assert counts(summary) == {"cases": 7214, "blocks": 36, "accept": 2333, "defer": 2594, "reject": 2287}


def test_compas_as_a_history(tmp_path):
    path = tmp_path / "log.db"
    file = HISTORIES / "compas.csv"
    dated = COMPAS | {"id": "id", "time": "compas_screening_date", "outcome_time": "r_offense_date"}
    with pytest.raises(trisect.InvalidInput, match="--horizon"):
        trisect.import_table(path, file, **dated)
    trisect.import_table(path, file, horizon="730d", **dated)
    with trisect.connect(path) as engine:
        engine.append({"type": "clock_advanced", "at": "2016-03-31T12:00"})
        assert engine.regions().evidence == 6216
        assert split(engine) == (1162, 3106, 2946)
        assert split(engine.as_of("2014-12-31")) == (0, 7214, 0)
        assert trisect.import_table(engine, file).appended == 0

        case = engine.cases(decision="accept", limit=1)[0].case
        for entry in engine.history(case):
            assert engine.as_of(entry.position).decide(case).decision == entry.decision
        engine.erase(case)
        assert engine.verify().ok


def test_german_credit_needs_three_options(run):
    options = ["--outcome", "risk", "--target", "bad", "--losses", "5,1,5"]
    shown = run("import", "log.db", TABLES / "german-credit.csv", *options).stdout
    cut_lines = [line for line in shown.splitlines() if line.startswith("  Cut ")]
    cuts = [line.split(" (")[0].strip() for line in cut_lines]
    assert cuts == [
        "Cut months into 16 bins, at 7, 10, …, 50",
        "Cut amount into 16 bins, at 751, 1050, …, 8350",
        "Cut age into 16 bins, at 23, 24, …, 56",
    ]
    assert "only for comparing groups: status_sex, foreign." in shown
    assert "1,000 cases, 300 in the target" in shown


def incidents_in_time_order(file):
    def updated_at(row):
        return datetime.strptime(row["sys_updated_at"], "%d/%m/%Y %H:%M")

    with gzip.open(file, "rt") as lines:
        return sorted(csv.DictReader(lines), key=updated_at)


def test_the_incident_log_whole_and_in_halves(tmp_path):
    """Importing the earlier half and then the whole file ends where importing the whole file does."""
    file = HISTORIES / "incident_event_log.csv.gz"
    options = RATIO | {
        "id": "number",
        "time": "sys_updated_at",
        "use": "priority,category,contact_type",
        "target": "breach",
        "enters": "made_sla=false",
        "leaves": "incident_state=Closed",
    }
    summary = trisect.import_table(tmp_path / "whole.db", file, **options)
    assert counts(summary) == {"cases": 20769, "blocks": 118, "accept": 2039, "defer": 12182, "reject": 6548}

    rows = incidents_in_time_order(file)
    earlier_half = rows[: len(rows) // 2]
    trisect.import_table(tmp_path / "halves.db", earlier_half, **options)
    trisect.import_table(tmp_path / "halves.db", file)
    with trisect.connect(tmp_path / "whole.db") as whole, trisect.connect(tmp_path / "halves.db") as halves:
        assert table(whole) == table(halves)
        assert trisect.import_table(halves, file).appended == 0
        assert halves.verify().ok


def stored_events(path):
    rows = sql(path, "SELECT type, at, body FROM events")
    return [(kind, at, json.loads(body)) for kind, at, body in rows]


def test_road_traffic_gives_the_same_events_from_csv_and_xes(tmp_path):
    options = {
        "id": "case:concept:name",
        "time": "time:timestamp",
        "target": "unpaid",
        "enters": "concept:name=Send for Credit Collection",
        "leaves": "concept:name=Payment",
        "attributes": "amount,article,points,vehicleClass,org:resource,concept:name,expense,dismissal",
    }
    for kind in ("csv", "xes"):
        summary = trisect.import_table(tmp_path / kind, HISTORIES / f"roadtraffic100traces.{kind}", **options)
        assert summary.opened == 100
    assert stored_events(tmp_path / "csv") == stored_events(tmp_path / "xes")


@pytest.mark.parametrize(
    ("file", "options", "cases"),
    [
        (
            "sepsis.csv",
            {"id": "Case ID", "time": "Complete Timestamp", "use": "Age,CRP", "enters": "Activity=Return ER"},
            1050,
        ),
        ("helpdesk.xes.gz", {"use": "seriousness_2,service_level", "enters": "concept:name=Require upgrade"}, 4580),
        (
            "receipt.csv",
            {"id": "case:concept:name", "time": "time:timestamp", "use": "case:channel", "enters": "org:group=Group 3"},
            1434,
        ),
    ],
)
def test_the_other_histories(tmp_path, file, options, cases):
    first = trisect.import_table(tmp_path / "log.db", HISTORIES / file, target="t", **options)
    assert first.opened == cases
    again = trisect.import_table(tmp_path / "log.db", HISTORIES / file)
    assert again.appended == 0
    assert again.superseded == 0


@pytest.mark.parametrize(
    ("file", "outcome", "blocks", "positive"),
    [
        ("mushroom.csv", "class", 8124, 8124),
        ("kr-vs-kp.csv", "class", 3196, 3196),
        ("car.csv", "class", 1728, 1728),
        ("nursery.csv", "class", 12960, 12960),
        ("tic-tac-toe.csv", "class", 958, 958),
        ("zoo.csv", "type", 59, 101),
        ("zoo-with-names.csv", "type", 59, 101),
        ("vote.csv", "class", 342, 435),
        ("vote.arff", "class", 342, 435),
        ("soybean.csv", "class", 630, 681),
        ("soybean.arff", "class", 630, 681),
        ("heart-cleveland.csv", "num", 303, 303),
        ("heart-cleveland-binned.csv", "num", 277, 300),
    ],
)
def test_blocks_and_positive_regions_equal_rseslibs(file, outcome, blocks, positive):
    use = HEART_COLUMNS if file.startswith("heart") else None
    summary = trisect.import_table(":memory:", TABLES / file, outcome=outcome, categorical=True, use=use, **RATIO)
    assert summary.regions[0].blocks == blocks
    assert sum(regions.lower for regions in summary.regions) == positive


def test_the_remaining_tables(tmp_path):
    bank = trisect.import_table(":memory:", TABLES / "bank.csv", outcome="y", target="yes", **RATIO)
    previous = next(use for use in bank.columns if use.column == "previous")
    assert previous.cuts == (1, 2, 4)

    cryotherapy = trisect.import_table(":memory:", TABLES / "Cryotherapy.xlsx", outcome="result of treatment")
    assert cryotherapy.opened == 90

    costs = trisect.import_table(":memory:", TABLES / "heart-costs.csv", id="attribute", outcome="delay")
    assert costs.opened == 13

    trisect.import_table(tmp_path / "zoo.db", TABLES / "zoo-with-names.csv", outcome="type")
    assert b"aardvark" not in (tmp_path / "zoo.db").read_bytes()
