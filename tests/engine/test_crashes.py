"""Killed writers and full disks."""

import os
import resource
import signal
import subprocess
import sys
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
