"""Killed writers and full disks."""

import functools
import gc
import itertools
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from support import MODEL, REVIEWER, ROOT, opened

import trisect


@pytest.mark.slow
def test_a_short_soak():
    command = [sys.executable, ROOT / "tests" / "soak.py", "25", "7"]
    soak = subprocess.run(command, capture_output=True, text=True)
    assert soak.returncode == 0, soak.stderr
    assert "acknowledged writes" in soak.stdout


@pytest.mark.slow
def test_a_killed_first_import_leaves_no_log_and_the_next_clears_its_draft(tmp_path):
    script = """import os, sys, trisect
def die(stage, _):
    if stage == "Deciding":
        os.kill(os.getpid(), 9)
trisect.import_table(sys.argv[1], [{"a": 1, "b": 1}], outcome="b", progress=die)"""
    importer = subprocess.run([sys.executable, "-c", script, tmp_path / "log.db"])
    assert importer.returncode == -signal.SIGKILL
    (left_behind,) = os.listdir(tmp_path)
    assert left_behind.startswith(".log.db.draft")

    trisect.create(tmp_path / "log.db", MODEL).close()
    assert os.listdir(tmp_path) == ["log.db"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_command_that_is_told_to_stop_leaves_no_draft(tmp_path, stop):
    """The signal comes when the draft is full."""
    script = f"""import os
from trisect.engine.cli import main
from trisect.events.log import drafts
drafts._publish = lambda *_: os.kill(os.getpid(), {stop:d})
main()"""
    command = [sys.executable, "-c", script, "replay", "suspects", "--log", tmp_path / "log.db"]
    ended = subprocess.run(command, capture_output=True)
    assert (ended.returncode, ended.stderr) == (-stop, b"")
    assert os.listdir(tmp_path) == []


@pytest.mark.slow
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
@pytest.mark.parametrize("query", ["regions", "regions --json", "cases --csv", "export"])
def test_a_full_disk_under_standard_output_is_one_line(tmp_path, query):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(REVIEWER, *(opened(f"c{n}") for n in range(300)))
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "trisect", *query.split(), tmp_path / "log.db"]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 2
    (line,) = ended.stderr.splitlines()
    assert line.startswith("the output cannot be written: No space left on device. Make room")


def mount_small_disk(folder):
    """Whether it could be mounted."""
    mounting = subprocess.run(f"mount -t tmpfs -o size=30m tmpfs {folder}", shell=True, capture_output=True)
    return mounting.returncode == 0


@pytest.fixture(params=["a file size limit", "a small disk"])
def cramped(request, tmp_path):
    """A context manager inside which there is about a megabyte of room in the test's folder."""

    @contextmanager
    def limited():
        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, hard_limit))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))

    @contextmanager
    def filled():
        disk = os.statvfs(tmp_path)
        free_bytes = disk.f_bavail * disk.f_frsize
        filler = tmp_path / "filler"
        filler.write_bytes(bytes(free_bytes - 1_000_000))
        yield
        filler.unlink()

    if request.param == "a file size limit":
        yield limited
    elif mount_small_disk(tmp_path):
        yield filled
        subprocess.run(["umount", "-l", tmp_path], check=True)
    else:
        pytest.skip("this user may not mount a small disk")


@pytest.mark.slow
def test_a_full_disk_loses_nothing_and_the_engine_goes_on(tmp_path, cramped):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        receipts = [engine.append(REVIEWER, opened("Anna"))]

        def append_until_full():
            while True:
                batch = [opened(f"{len(receipts)}.{n}") | {"note": "x" * 900} for n in range(20)]
                receipts.append(engine.append(*batch))

        rows = ({"a": n % 9, "b": n % 2} for n in range(9_000))
        with cramped():
            with pytest.raises(trisect.LogError, match="The log is as it was"):
                append_until_full()
            with pytest.raises(trisect.LogError):
                trisect.import_table(tmp_path / "new.db", rows, outcome="b")
            with pytest.raises(trisect.LogError):
                engine.erase("Anna")
            assert engine.regions().head == receipts[-1].head
        assert len(receipts) > 2

        engine.erase("Anna")
        assert engine.verify(receipts[-1].head).ok
    assert os.listdir(tmp_path) == ["log.db"]
    with trisect.connect(tmp_path / "log.db") as engine:
        assert engine.regions().cases == 20 * (len(receipts) - 1)


def in_a_thread_of_its_own(test):
    """An interrupt from a tracer, inside an `except`, leaves Python handling that exception for the thread's life."""

    @functools.wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(test, **fixtures).result()

    return run


def is_interrupted(engine, events, line):
    """Append the events, but interrupt that at one of Trisect's lines. False if it got to the end before that line."""
    lines_left = line

    def interrupt(frame, kind, _):
        nonlocal lines_left
        code = frame.f_code
        if "trisect" not in code.co_filename and code.co_name != "__exit__":
            return None
        if kind in ("call", "line"):
            lines_left -= 1
            if lines_left == 0:
                raise KeyboardInterrupt
        return interrupt

    sys.settrace(interrupt)
    try:
        engine.append(*events)
    except KeyboardInterrupt:
        pass
    finally:
        sys.settrace(None)
    gc.collect(0)
    return lines_left <= 0


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@in_a_thread_of_its_own
def test_after_an_interrupt_at_any_line_no_acknowledged_append_is_lost(tmp_path):
    """Each turn interrupts an append one line later. A second connection must then see the next append."""
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL) as engine, trisect.connect(path) as other:
        for turn in itertools.count(1):
            engine.append(opened(f"a{turn}"))
            if not is_interrupted(engine, [opened(f"b{turn}", "t")], line=turn):
                break
            receipt = engine.append(opened(f"c{turn}"))
            assert receipt.position == other.position
        assert turn > 100
        assert engine.verify().ok


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@in_a_thread_of_its_own
def test_after_an_interrupt_in_a_fit_the_next_learns_just_what_the_log_holds(tmp_path):
    """Each turn interrupts a correction and a fit a little later. An engine with no memory of that must agree."""
    fit = {"type": "fitted"}
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL | {"estimator": "scorecard"}) as engine:
        engine.append(*(opened(f"c{n}", "t" if n % 2 else "outside", size=n % 2 * 25) for n in range(24)))
        for turn in itertools.count(1):
            correction = {"type": "revised", "case": "c0", "values": {"size": turn % 3 * 10}, "corrects": True}
            if not is_interrupted(engine, [correction, fit], line=turn * 13):
                break
            engine.append(fit)
            with trisect.connect(path, read_only=True) as fresh:
                assert fresh.what_if(fit).cases() == engine.cases()
        assert turn > 100
        assert engine.decide("c0").probability is not None
        assert engine.verify().ok


def test_threads_that_switch_all_the_time_keep_the_projections_sound():
    engine = trisect.create(":memory:", MODEL)

    def append_each_case_twice(writer):
        for number in range(150):
            case = f"{writer}.{number}"
            for _ in range(2):
                engine.append(opened(case, "t") | {"key": case})

    usual_interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(append_each_case_twice, range(4)))
    finally:
        sys.setswitchinterval(usual_interval)
    assert engine.regions().members == 600
    assert engine.verify().ok
