"""The Django example, with its claims and its log in SQLite and then in PostgreSQL. The people are invented."""

import io
import itertools
import os
import re
import runpy
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import django
import pytest
from django.core.management import call_command
from django.db import connections, transaction
from django.test import Client, override_settings
from psycopg.conninfo import conninfo_to_dict
from support import ROOT

import trisect
from trisect.events import Opened, Revised

EXAMPLES = ROOT / "examples"
CLAIM = {
    "claimant": "Wilhelmina Quist",
    "kind": "theft",
    "channel": "online",
    "amount": "1200.50",
    "policy_months": 3,
    "earlier_claims": 0,
}

# Files a claim, and is killed either just before the log's write or just after it.
KILLED = """
import os, signal, sys
import django, trisect
from django.test import Client

real_append = trisect.Engine.append

def append(engine, *events):
    if sys.argv[1] == "after":
        real_append(engine, *events)
    os.kill(os.getpid(), signal.SIGKILL)

trisect.Engine.append = append
django.setup()
Client(SERVER_NAME="localhost").post("/claims", {claim})
"""


@pytest.fixture(params=["sqlite", "postgres"])
def app(request, tmp_path, monkeypatch):
    """The application, newly deployed. The environment leads other processes to the same one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=os.pathsep)
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "claims.settings")
    monkeypatch.delenv("CLAIMS_POSTGRES", raising=False)
    if request.param == "postgres":
        address = conninfo_to_dict(request.getfixturevalue("server").new_database())
        monkeypatch.setenv("CLAIMS_POSTGRES", address["dbname"])
        monkeypatch.setenv("PGPORT", "5432")
        for part in ("host", "user", "password"):
            monkeypatch.setenv(f"PG{part.upper()}", address[part])
    django.setup()
    from claims import glue, models

    # Django reads its settings once in a process, so the database is changed by hand.
    chosen = runpy.run_path(str(EXAMPLES / "claims" / "settings.py"))
    connections.settings = connections.configure_settings(chosen["DATABASES"])
    connections["default"] = connections.create_connection("default")
    with override_settings(TRISECT_LOG=chosen["TRISECT_LOG"]):
        manage("deploy")
        with glue.engine() as engine:
            client = Client(SERVER_NAME="localhost", headers={"X-User": "clerk"})
            tables = {name: getattr(models, name).objects for name in ("Claim", "Outbox", "Standing", "Bookmark")}
            yield SimpleNamespace(glue=glue, engine=engine, client=client, **tables)
    glue.engine.cache_clear()
    connections.close_all()


def manage(*command):
    output = io.StringIO()
    call_command(*command, stdout=output, stderr=output)
    return output.getvalue()


def file_claim(app, **fields):
    """The new claim's id."""
    return app.client.post("/claims", CLAIM | fields).url.removeprefix("/claims/")


def import_history(app):
    history = ROOT / "scenarios" / "claims-queue.csv"
    trisect.import_table(app.engine, history, id="claim", outcome="finding", target="fraud")


def listed(app, **query):
    return re.findall(r'href="/claims/(\w+)"', app.client.get("/", query).text)


def screen(app, case):
    """The hidden fields of the form on a claim's page."""
    page = app.client.get(f"/claims/{case}").text
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))


def kill_while_filing(moment):
    killed = subprocess.run([sys.executable, "-c", KILLED.format(claim=CLAIM), moment], timeout=120, check=False)
    assert killed.returncode == -signal.SIGKILL


def assert_mirrored(app):
    manage("relay", "--once")
    expected = []
    for verdict in app.engine.cases():
        probability = None if verdict.probability is None else float(verdict.probability)
        expected.append((verdict.case, verdict.decision, probability))
    assert list(app.Standing.order_by("serial").values_list("case", "decision", "probability")) == expected


def assert_agreed(app):
    assert_mirrored(app)
    outcomes = {"": "pending", "fraud": "fraud", "honest": "outside"}
    claims = {claim.id: outcomes[claim.finding] for claim in app.Claim.all()}
    assert claims == {verdict.case: verdict.outcome for verdict in app.engine.cases()}
    assert not app.Outbox.exists()


def stored_text(app):
    return str([list(table.values()) for table in (app.Claim, app.Outbox, app.Standing, app.Bookmark)])


def log_is_down(*events):
    raise trisect.LogError("the server does not answer.", code="server_unavailable")


def test_deploying_again_changes_nothing(app):
    position = app.engine.position
    manage("deploy")
    assert app.engine.position == position
    assert "No changes" in manage("makemigrations", "--check", "--dry-run")


def test_a_rollback_leaves_nothing_in_either(app):
    kept = file_claim(app)
    with transaction.atomic():
        file_claim(app)
        app.client.post(f"/claims/{kept}/finding", {"finding": "fraud"})
        assert (app.Claim.count(), app.Outbox.count()) == (2, 2)
        transaction.set_rollback(True)
    assert_agreed(app)
    assert [(verdict.case, verdict.outcome) for verdict in app.engine.cases()] == [(kept, "pending")]


@pytest.mark.slow
@pytest.mark.parametrize(("moment", "in_the_log"), [("before", 0), ("after", 1)])
def test_a_kill_between_the_writes_loses_and_repeats_nothing(app, moment, in_the_log):
    kill_while_filing(moment)
    assert (app.Claim.count(), app.Outbox.count(), len(app.engine.cases())) == (1, 1, in_the_log)
    assert_agreed(app)
    assert len(app.engine.events(app.Claim.get().id)) == 1


@pytest.mark.slow
def test_a_person_erased_after_such_a_kill_does_not_come_back(app):
    kill_while_filing("after")
    case = app.Claim.get().id
    app.engine.erase(case)
    assert_agreed(app)
    assert case not in stored_text(app)


def test_claims_are_taken_while_the_log_is_down(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(trisect.Engine, "append", log_is_down)
        case = file_claim(app)
        for finding in ("fraud", "honest", "honest"):
            app.client.post(f"/claims/{case}/finding", {"finding": finding})
        assert "no advice" in app.client.get(f"/claims/{case}").text
        assert listed(app) == [case]
    assert_agreed(app)
    assert [logged.event.type for logged in app.engine.events(case)] == ["opened", "migrated_in", "migrated_out"]


def test_a_refused_event_holds_up_only_its_own_claim(app):
    stuck = file_claim(app)
    app.glue.record(app.Claim.get(), Revised(case=stuck, values={"colour": "red"}))
    other = app.Claim.create(**CLAIM)
    app.Outbox.create(claim=other, event=Opened(case=other.id).model_dump(mode="json"))
    assert f"{stuck}: unknown_attribute" in manage("relay", "--once")
    assert [entry.claim_id for entry in app.Outbox.all()] == [stuck]
    assert listed(app, decision="defer", order="decision") == [stuck, other.id]


@pytest.mark.slow
def test_the_list_follows_fits_and_withdrawals(app):
    cases = [
        file_claim(app, kind=kind, amount=amount, policy_months=months)
        for kind, amount, months in itertools.product(["glass", "theft"], [300, 2000, 9000], [2, 20, 90])
    ]
    assert_agreed(app)
    assert len(listed(app, decision="defer")) == 18

    import_history(app)
    for case in cases[::5]:
        app.client.post(f"/claims/{case}/finding", {"finding": "fraud"})
    app.engine.append({"type": "fitted"}, {"type": "withdrawn", "case": cases[-1]})
    assert_mirrored(app)
    for decision in ("accept", "defer", "reject"):
        expected = app.engine.cases(ids=cases, decision=decision, order_by="-probability")
        assert expected
        assert listed(app, decision=decision, order="probability") == [verdict.case for verdict in expected]
    by_decision = [verdict.case for verdict in app.engine.cases(ids=cases, order_by="decision")]
    assert listed(app, order="decision") == [*by_decision, cases[-1]]


@pytest.mark.parametrize("followed_before", [True, False])
@pytest.mark.parametrize("keep_evidence", [True, False])
def test_an_erasure_reaches_every_table(app, monkeypatch, followed_before, keep_evidence):
    kept = file_claim(app, claimant="Somebody Else", amount=80)
    erased = file_claim(app)
    app.client.post(f"/claims/{erased}/finding", {"finding": "fraud"})
    if followed_before:
        assert_agreed(app)
    with monkeypatch.context() as patch:
        patch.setattr(trisect.Engine, "append", log_is_down)
        app.client.post(f"/claims/{erased}/finding", {"finding": "honest"})
    assert app.Outbox.count() == 1

    app.engine.erase(erased, keep_evidence=keep_evidence)
    app.glue.follow()
    assert listed(app) == [kept]
    for trace in (erased, "Quist", "1200.5"):
        assert trace not in stored_text(app)
    assert_mirrored(app)
    assert app.Standing.count() == 1 + keep_evidence


@pytest.mark.slow
def test_an_action_records_what_was_shown_and_conflicts_by_case(app):
    case = file_claim(app, amount=9000, earlier_claims=4)
    first = screen(app, case) | {"decision": "reject"}
    second = screen(app, case) | {"decision": "accept"}
    import_history(app)
    assert app.engine.decide(case).decision == "accept"

    action = f"/claims/{case}/action"
    statuses = [app.client.post(action, form).status_code for form in (first, first, second)]
    assert statuses == [302, 302, 409]
    assert app.client.get(f"/claims/{case}").text.count("clerk was advised to ask for papers, and chose to pay") == 1

    against = screen(app, case) | {"decision": "reject"}
    assert "in a note" in app.client.post(action, against).text
    assert app.client.post(action, against | {"note": "Seen in person."}).status_code == 302
    assert [action.said for action in app.engine.decide(case).actions] == ["defer", "accept"]


def test_a_bad_form_records_nothing(app):
    assert app.client.post("/claims", CLAIM | {"amount": "a lot"}).status_code == 422
    assert app.client.post("/claims/none/finding", {"finding": "fraud"}).status_code == 404
    assert app.client.get("/claims/none").status_code == 404
    assert not app.Claim.exists()
    assert_agreed(app)


@pytest.mark.slow
def test_handlers_and_relays_work_at_once(app):
    def work(finding):
        own = SimpleNamespace(client=Client(SERVER_NAME="localhost"))
        for _ in range(6):
            own.client.post(f"/claims/{file_claim(own)}/finding", {"finding": finding})
            manage("relay", "--once")
        connections.close_all()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, ["fraud", "honest"] * 2))
    assert app.Claim.count() == 24
    assert_agreed(app)
