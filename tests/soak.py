"""Kill writers at random moments, and check the log after each: python tests/soak.py [KILLS] [SEED]

Two writers share a log. Between them they append, import, rebuild and erase, and say down a pipe what was
acknowledged. The tests run a short round.
"""

import argparse
import itertools
import json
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

MODEL = {"targets": ["t"], "attributes": ["colour", "size"]}
KILLS_PER_LOG = 20


class Message(NamedTuple):
    """What a writer says: "doing" a job, "erasing" a case, or "acknowledged" with the head after a write."""

    writer: str
    kind: str
    subject: str


def subjects(messages, kind):
    return [message.subject for message in messages if message.kind == kind]


def batch_rows(batch, size):
    """Each id holds its batch's name and size, so that a torn batch shows."""
    return [{"id": f"{batch}/{size}/{n};", "colour": n % 3, "size": n % 5, "is": "tu"[n % 2]} for n in range(size)]


def opening(row):
    return {"type": "opened", "case": row["id"], "values": {"colour": row["colour"]}, "outcome": "t"}


def choose_job(chance, can_erase):
    weights = {"append": 30, "import": 2, "rebuild": 1}
    if can_erase:
        weights["erase"] = 4
    (job,) = chance.choices(list(weights), list(weights.values()))
    return job


def write_until_killed(path, name, pipe):
    chance = random.Random(name)
    erasable = []

    def say(kind, subject):
        line = json.dumps(Message(name, kind, subject)) + "\n"
        os.write(pipe, line.encode())

    say("doing", "connect")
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
                summary = trisect.import_table(engine, batch_rows(batch, size=60))
                say("acknowledged", summary.regions[0].head)
            case "rebuild":
                engine.rebuild()
            case "erase":
                case = erasable.pop()
                say("erasing", case)
                say("acknowledged", engine.erase(case).head)


def start_writer(path, name, pipe):
    """The process id of a forked writer."""
    process = os.fork()
    if process:
        return process
    try:
        write_until_killed(path, name, pipe)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def run_and_kill(path, names, chance):
    """Starts a writer for each name, kills them in turn, and returns what they said."""
    reading, writing = os.pipe()
    processes = [start_writer(path, name, writing) for name in names]
    os.close(writing)
    for process in processes:
        time.sleep(chance.uniform(0.002, 0.12))
        os.kill(process, signal.SIGKILL)
        _, status = os.waitpid(process, 0)
        assert status == signal.SIGKILL, "a writer failed"
    with open(reading) as pipe:
        return [Message(*json.loads(line)) for line in pipe]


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
    """Holds the log to all that its writers have said, and returns its position."""
    export = path.with_suffix(".jsonl")
    with trisect.connect(path) as engine:
        result = engine.verify()
        assert result.ok, result.problem
        engine.export(export)
        cases = {row.case for row in engine.cases()}
    hashes = {json.loads(line)["hash"] for line in export.read_text().splitlines()}
    assert set(subjects(messages, "acknowledged")) <= hashes, "an acknowledged event is lost"

    erased = set(subjects(messages, "erasing")) - cases
    check_batches_are_whole(cases | erased)
    assert len(erased) == result.erasures
    stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
    for case in erased:
        assert case.encode() not in stored, "an erased id is still in the file"
    return result.position


def create_log(path):
    """Its first import records the options that the writers' imports leave out."""
    with trisect.create(path, MODEL) as engine:
        trisect.import_table(engine, batch_rows("first", size=1), id="id", outcome="is", target="t")


def soak_one_log(path, turns, seed, chance):
    counts = Counter()
    messages = []
    create_log(path)
    for turn in turns:
        names = [f"w{seed}-{turn}", f"w{seed}-{turn + 1}"]
        messages += run_and_kill(path, names, chance)
        for name in names:
            counts[f"killed in {last_job(messages, name)}"] += 1
        counts["events"] = check(path, messages)
    counts["acknowledged writes"] = len(subjects(messages, "acknowledged"))
    return counts


def soak(kills, seed):
    """What the writers were doing when they died, and how much was acknowledged."""
    chance = random.Random(seed)
    counts = Counter()
    trisect.import_table(":memory:", [{"a": 1, "b": 1}], outcome="b")  # Loaded once, for every fork.
    for first in range(0, kills, KILLS_PER_LOG):
        turns = range(first, min(kills, first + KILLS_PER_LOG), 2)  # Each turn kills two writers.
        with tempfile.TemporaryDirectory() as folder:
            counts.update(soak_one_log(Path(folder, "log.db"), turns, seed, chance))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", nargs="?", type=int, default=1000)
    parser.add_argument("seed", nargs="?", type=int, default=1)
    arguments = parser.parse_args()
    kills = arguments.kills
    for what, count in sorted(soak(kills, arguments.seed).items()):
        print(f"{count:>9,}  {what}")
    print(f"After each of {kills:,} kills the log verified, with nothing acknowledged lost and no batch torn.")


if __name__ == "__main__":
    main()
