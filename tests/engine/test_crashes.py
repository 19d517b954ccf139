"""Killed writers and full disks."""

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


def test_a_short_soak():
    shown = subprocess.run([sys.executable, ROOT / "tests" / "soak.py", "40", "7"], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert "acknowledged writes" in shown.stdout


def test_a_killed_first_import_leaves_no_log_and_the_next_clears_its_draft(tmp_path):
    script = """import os, sys, trisect
def die(stage, _):
    if stage == "Deciding":
        os.kill(os.getpid(), 9)
trisect.import_table(sys.argv[1], [{"a": 1, "b": 1}], outcome="b", progress=die)"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "log.db"]).returncode == -signal.SIGKILL
    assert [name.startswith(".log.db.draft") for name in os.listdir(tmp_path)] == [True]
    trisect.create(tmp_path / "log.db", MODEL).close()
    assert os.listdir(tmp_path) == ["log.db"]


@pytest.fixture(params=["a file size limit", "a small disk"])
def cramped(request, tmp_path):
    """Inside it, there is about a megabyte of room in the test's folder."""

    @contextmanager
    def limited():
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    @contextmanager
    def filled():
        disk = os.statvfs(tmp_path)
        (tmp_path / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize - 1_000_000))
        yield
        (tmp_path / "filler").unlink()

    if request.param == "a file size limit":
        yield limited
    elif subprocess.run(f"mount -t tmpfs -o size=30m tmpfs {tmp_path}", shell=True, capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    else:
        yield filled
        subprocess.run(["umount", "-l", tmp_path], check=True)


def test_a_full_disk_loses_nothing_and_the_engine_goes_on(tmp_path, cramped):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        receipts = [engine.append(REVIEWER, opened("Anna"))]

        def fill():
            while True:
                receipts.append(
                    engine.append(*(opened(f"{len(receipts)}.{n}") | {"note": "x" * 900} for n in range(20)))
                )

        with cramped():
            with pytest.raises(trisect.LogError, match="The log is as it was"):
                fill()
            with pytest.raises(trisect.LogError):
                trisect.import_table(tmp_path / "new.db", ({"a": n % 9, "b": n % 2} for n in range(9_000)), outcome="b")
            with pytest.raises(trisect.LogError):
                engine.erase("Anna")
            assert engine.regions().head == receipts[-1].head
        assert len(receipts) > 2
        engine.erase("Anna")
        assert engine.verify(receipts[-1].head).ok
    assert os.listdir(tmp_path) == ["log.db"]
    with trisect.connect(tmp_path / "log.db") as engine:
        assert engine.regions().cases == 20 * (len(receipts) - 1)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_after_an_interrupt_at_any_line_no_acknowledged_append_is_lost(tmp_path):
    def interrupt(frame, kind, _):
        nonlocal lines
        if "trisect" in frame.f_code.co_filename or frame.f_code.co_name == "__exit__":
            lines -= kind in ("call", "line")
            if lines == 0 and kind in ("call", "line"):
                raise KeyboardInterrupt
            return interrupt
        return None

    with trisect.create(tmp_path / "log.db", MODEL) as engine, trisect.connect(tmp_path / "log.db") as other:
        for turn in itertools.count(1):
            engine.append(opened(f"a{turn}"))
            lines = turn
            sys.settrace(interrupt)
            try:
                engine.append(opened(f"b{turn}", "t"))
                if lines > 0:  # It got to the end before the interrupt was due.
                    break
            except KeyboardInterrupt:
                pass
            finally:
                sys.settrace(None)
            gc.collect(0)
            assert engine.append(opened(f"c{turn}")).position == other.position
        assert (turn > 100, engine.verify().ok) == (True, True)


def test_threads_that_switch_all_the_time_keep_the_projections_sound():
    def write(name):
        for number in range(150):
            for _ in range(2):
                engine.append(opened(f"{name}.{number}", "t") | {"key": f"{name}.{number}"})

    engine, interval = trisect.create(":memory:", MODEL), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert (engine.regions().members, engine.verify().ok) == (600, True)
