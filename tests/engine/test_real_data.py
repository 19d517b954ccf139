"""Public data sets, where they lie beside the project."""

import csv
import gzip
import json
from datetime import datetime

import pytest
from support import SHARED, needs_shared, split, sql, table

import trisect

pytestmark = [needs_shared, pytest.mark.slow]
TABLES, HISTORIES = SHARED / "data" / "tables", SHARED / "data" / "histories"
RATIO = {"estimator": "ratio", "thresholds": "0.6,0.3"}
COMPAS = RATIO | {"outcome": "two_year_recid", "target": "1", "cuts": "priors_count=1,4"}
COMPAS |= {"use": "sex,age_cat,c_charge_degree,priors_count"}


def counts(summary):
    (regions,) = summary.regions
    return regions.cases, regions.blocks, regions.accept, regions.defer, regions.reject


def test_compas_as_a_table():
    assert counts(trisect.import_table(":memory:", HISTORIES / "compas.csv", **COMPAS)) == (7214, 36, 2333, 2594, 2287)


def test_compas_as_a_history(tmp_path):
    path = tmp_path / "log.db"
    dated = COMPAS | {"id": "id", "time": "compas_screening_date", "outcome_time": "r_offense_date"}
    with pytest.raises(trisect.InvalidInput, match="--horizon"):
        trisect.import_table(path, HISTORIES / "compas.csv", **dated)
    trisect.import_table(path, HISTORIES / "compas.csv", horizon="730d", **dated)
    with trisect.connect(path) as engine:
        engine.append({"type": "clock_advanced", "at": "2016-03-31T12:00"})
        assert (engine.regions().evidence, split(engine)) == (6216, (1162, 3106, 2946))
        assert split(engine.as_of("2014-12-31")) == (0, 7214, 0)
        assert trisect.import_table(engine, HISTORIES / "compas.csv").appended == 0
        case = engine.cases(decision="accept", limit=1)[0].case
        for entry in engine.history(case):
            assert engine.as_of(entry.position).decide(case).decision == entry.decision
        engine.erase(case)
        assert engine.verify().ok


def test_german_credit_needs_three_options(run):
    shown = run(
        "import", "log.db", TABLES / "german-credit.csv", "--outcome", "risk", "--target", "bad", "--losses", "5,1,5"
    )
    cuts = [line.split(" (")[0].strip() for line in shown.stdout.splitlines() if line.startswith("  Cut ")]
    assert cuts == ["Cut months at 12, 18, 26", "Cut amount at 1366, 2320, 3973", "Cut age at 27, 33, 42"]
    assert "1,000 cases, 300 in the target" in shown.stdout


def test_the_incident_log_whole_and_in_halves(tmp_path):
    file = HISTORIES / "incident_event_log.csv.gz"
    options = RATIO | {"id": "number", "time": "sys_updated_at", "use": "priority,category,contact_type"}
    options |= {"target": "breach", "enters": "made_sla=false", "leaves": "incident_state=Closed"}
    assert counts(trisect.import_table(tmp_path / "whole.db", file, **options)) == (20769, 118, 2039, 12182, 6548)
    with gzip.open(file, "rt") as lines:
        rows = sorted(csv.DictReader(lines), key=lambda row: datetime.strptime(row["sys_updated_at"], "%d/%m/%Y %H:%M"))
    trisect.import_table(tmp_path / "halves.db", rows[: len(rows) // 2], **options)
    trisect.import_table(tmp_path / "halves.db", file)
    with trisect.connect(tmp_path / "whole.db") as whole, trisect.connect(tmp_path / "halves.db") as halves:
        assert table(whole) == table(halves)
        assert trisect.import_table(halves, file).appended == 0
        assert halves.verify().ok


def test_road_traffic_gives_the_same_events_from_csv_and_xes(tmp_path):
    options = {"id": "case:concept:name", "time": "time:timestamp", "target": "unpaid"}
    options |= {"enters": "concept:name=Send for Credit Collection", "leaves": "concept:name=Payment"}
    options |= {"attributes": "amount,article,points,vehicleClass,org:resource,concept:name,expense,dismissal"}
    logs = []
    for kind in ("csv", "xes"):
        assert (
            trisect.import_table(tmp_path / kind, HISTORIES / f"roadtraffic100traces.{kind}", **options).opened == 100
        )
        logs.append(
            [(*row[:2], json.loads(row[2])) for row in sql(tmp_path / kind, "SELECT type, at, body FROM events")]
        )
    assert logs[0] == logs[1]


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
    assert trisect.import_table(tmp_path / "log.db", HISTORIES / file, target="t", **options).opened == cases
    again = trisect.import_table(tmp_path / "log.db", HISTORIES / file)
    assert (again.appended, again.superseded) == (0, 0)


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
    regions = trisect.import_table(":memory:", TABLES / file, outcome=outcome, categorical=True, **RATIO).regions
    assert (regions[0].blocks, sum(each.lower for each in regions)) == (blocks, positive)


def test_the_remaining_tables(tmp_path):
    bank = trisect.import_table(":memory:", TABLES / "bank.csv", outcome="y", target="yes", **RATIO)
    assert next(use.cuts for use in bank.columns if use.column == "previous") == (1, 2, 4)
    assert trisect.import_table(":memory:", TABLES / "Cryotherapy.xlsx", outcome="result of treatment").opened == 90
    assert trisect.import_table(":memory:", TABLES / "heart-costs.csv", id="attribute", outcome="delay").opened == 13
    trisect.import_table(tmp_path / "zoo.db", TABLES / "zoo-with-names.csv", outcome="type")
    assert b"aardvark" not in (tmp_path / "zoo.db").read_bytes()
