"""Kill writers at random moments, and check that the log loses nothing: python tests/soak.py [KILLS] [SEED]

Eight writers share a log under a scorecard. Between them they append, import, fit, rebuild and erase, and note in a
journal what was acknowledged. Each that is killed is replaced. After 25 kills the log is checked, and a new one begun.
The tests run one such round.
"""

import argparse
import gc
import itertools
import json
import multiprocessing
import os
import random
import signal
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import trisect
from trisect.events.log.lock import WriterLock

MODEL = {"targets": ["t"], "attributes": ["colour", "size"], "estimator": "scorecard"}
WRITERS = 8
KILLS_PER_LOG = 25
SHARE_AIMED = 0.75
"""Seven of eight writers are only waiting, so this share of the kills is aimed at the one that has the lock."""

lock_holder = multiprocessing.RawValue("i")
"""The id of the process that has the writer's lock, or 0. Forked processes share it."""
jobs_done = multiprocessing.RawValue("q")
"""Roughly how many jobs the writers have finished. It paces the kills, so a busy machine does as much between them."""


class Message(NamedTuple):
    """What a writer says: "doing" a job, "erasing" or "erased" a case, or "acknowledged" with a write's head."""

    writer: str
    kind: str
    subject: str


def subjects(messages, kind):
    return [message.subject for message in messages if message.kind == kind]


def batch_rows(batch, size):
    """Each id holds its batch's name and size, so that a torn batch shows."""
    return [{"id": f"{batch}/{size}/{n};", "colour": n % 3, "size": n % 5, "is": "tu"[n % 2]} for n in range(size)]


FIRST_ROWS = batch_rows("first", size=KILLS_PER_LOG + 2 * WRITERS)
"""Enough for a scorecard, and for each writer to have a case to erase."""


def opening(row):
    return {
        "type": "opened",
        "case": row["id"],
        "values": {"colour": row["colour"], "size": row["size"]},
        "outcome": "t" if row["is"] == "t" else "outside",
        "note": f"About {row['id']}",
    }


def choose_job(chance, can_erase):
    weights = {"append": 20, "import": 2, "fit": 2, "rebuild": 1}
    if can_erase:
        weights["erase"] = 6
    (job,) = chance.choices(list(weights), list(weights.values()))
    return job


def show_when_holding_the_lock():
    acquire, release = WriterLock.acquire, WriterLock.release

    def acquire_and_say_so(lock, patience):
        acquire(lock, patience)
        lock_holder.value = os.getpid()

    def say_so_and_release(lock):
        if lock_holder.value == os.getpid():
            lock_holder.value = 0
        release(lock)

    WriterLock.acquire, WriterLock.release = acquire_and_say_so, say_so_and_release


def write_until_killed(path, name, first_erasable, journal):
    chance = random.Random(name)
    erasable = [first_erasable]

    def say(kind, subject):
        line = json.dumps(Message(name, kind, subject)) + "\n"
        os.write(journal, line.encode())

    say("doing", "connect")
    show_when_holding_the_lock()
    engine = trisect.connect(path)
    for number in itertools.count():
        job = choose_job(chance, can_erase=bool(erasable))
        batch = f"{name}.{number}"
        say("doing", job)
        match job:
            case "append":
                rows = batch_rows(batch, size=chance.randint(1, 12))
                receipt = engine.append(*map(opening, rows))
                say("acknowledged", receipt.head)
                erasable.append(rows[0]["id"])
            case "import":
                summary = trisect.import_table(engine, batch_rows(batch, size=30))
                say("acknowledged", summary.regions[0].head)
            case "fit":
                say("acknowledged", engine.append({"type": "fitted"}).head)
            case "rebuild":
                engine.rebuild()
            case "erase":
                case = erasable.pop()
                say("erasing", case)
                say("acknowledged", engine.erase(case).head)
                say("erased", case)
        jobs_done.value += 1


def start_writer(path, name, first_erasable, journal):
    """The process id of a forked writer."""
    process = os.fork()
    if process:
        return process
    try:
        write_until_killed(path, name, first_erasable, journal)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def kill(process):
    """Whether it had been running until then, as a writer that has not failed is."""
    os.kill(process, signal.SIGKILL)
    _, status = os.waitpid(process, 0)
    return status == signal.SIGKILL


def let_them_work(chance):
    """Wait for a few jobs to be finished, and then for a random part of another."""
    enough = jobs_done.value + chance.randint(0, 4)
    deadline = time.monotonic() + 120
    while jobs_done.value < enough:
        assert time.monotonic() < deadline, "the writers are stuck"
        time.sleep(0.005)
    time.sleep(chance.uniform(0, 0.04))


def run_and_kill(path, kills, chance):
    """What the writers said; and for each that was killed among eight, whether it had the lock."""
    names = (f"w{chance.getrandbits(48):x}" for _ in itertools.count())
    first_cases = (row["id"] for row in FIRST_ROWS)
    writers = {}
    had_the_lock = {}
    with tempfile.TemporaryFile("a+") as journal:
        try:
            for _ in range(kills):
                for name in itertools.islice(names, WRITERS - len(writers)):
                    writers[start_writer(path, name, next(first_cases), journal.fileno())] = name
                let_them_work(chance)
                holder = lock_holder.value
                victim = chance.choice(list(writers))
                if chance.random() < SHARE_AIMED and holder in writers:
                    victim = holder
                had_the_lock[writers.pop(victim)] = victim == holder
                assert kill(victim), "a writer failed"
        finally:
            were_running = list(map(kill, writers))
        assert all(were_running), "a writer failed"
        journal.seek(0)
        # A kill can cut a line short, if rarely. The next line then follows on from it.
        lines = [line[line.rfind("[") :] for line in journal if line.endswith("\n")]
    return [Message(*json.loads(line)) for line in lines], had_the_lock


def last_job(messages, name):
    for message in reversed(messages):
        if message.writer == name and message.kind == "doing":
            return message.subject
    return "connect"


def check_batches_are_whole(cases):
    counts = Counter()
    for case in cases:
        batch, size, _ = case.split("/")
        counts[batch, int(size)] += 1
    for (_, size), count in counts.items():
        assert count == size, "a batch is torn"


def check(path, messages):
    """Holds the log to all that its writers have said, and counts what it holds."""
    export = path.with_suffix(".jsonl")
    with trisect.connect(path) as engine:
        result = engine.verify()
        assert result.ok, result.problem
        engine.export(export)
        cases = {row.case for row in engine.cases()}
    events = [json.loads(line) for line in export.read_text().splitlines()]
    hashes = {event["hash"] for event in events}
    assert set(subjects(messages, "acknowledged")) <= hashes, "an acknowledged event is lost"

    erased = set(subjects(messages, "erasing")) - cases
    assert set(subjects(messages, "erased")) <= erased, "an erased case is back"
    check_batches_are_whole(cases | erased)
    assert len(erased) == result.erasures
    stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
    for case in erased:
        assert case.encode() not in stored, "an erased id is still in the file"
    return {
        "events": len(events),
        "erasures": len(erased),
        "fits with a scorecard": sum(bool(event.get("scorecards")) for event in events),
        "acknowledged writes": len(subjects(messages, "acknowledged")),
    }


def create_log(path):
    """Its first import records the options that the writers' imports leave out."""
    with trisect.create(path, MODEL) as engine:
        trisect.import_table(engine, FIRST_ROWS, id="id", outcome="is", target="t")


def soak_one_log(path, kills, chance):
    create_log(path)
    messages, had_the_lock = run_and_kill(path, kills, chance)
    counts = Counter(check(path, messages))
    for name, was_holding in had_the_lock.items():
        state = "holding the lock" if was_holding else "without the lock"
        counts[f"killed {state}, in {last_job(messages, name)}"] += 1
    return counts


def preload():
    """Do each job once, so that no forked writer spends its life importing modules."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.db")
        create_log(path)
        with trisect.connect(path) as engine:
            rows = batch_rows("preload", size=2)
            engine.append(*map(opening, rows), {"type": "fitted"})
            trisect.import_table(engine, batch_rows("more", size=2))
            engine.erase(rows[0]["id"])
    gc.freeze()


def soak(kills, seed):
    """What the writers were doing when they died, and how much was acknowledged."""
    chance = random.Random(seed)
    counts = Counter()
    preload()
    for done in range(0, kills, KILLS_PER_LOG):
        with tempfile.TemporaryDirectory() as folder:
            counts.update(soak_one_log(Path(folder, "log.db"), min(KILLS_PER_LOG, kills - done), chance))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=4000)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    arguments = parser.parse_args()
    kills = arguments.kills
    for what, count in sorted(soak(kills, arguments.seed).items()):
        print(f"{count:>9,}  {what}")
    print(f"After {kills:,} kills every log verified, with nothing acknowledged lost and no batch torn.")


if __name__ == "__main__":
    main()
