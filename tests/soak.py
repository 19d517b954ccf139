"""Kill writers at random moments, and check the log after each: python tests/soak.py [KILLS] [SEED]

Two writers share a log. Between them they append, import, rebuild and erase, and say down a pipe what was
acknowledged. The tests run a short round.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import trisect

MODEL = {"targets": ["t"], "attributes": ["colour", "size"]}
KILLS_PER_LOG = 20


def work(path, name, pipe):
    chance, mine = random.Random(name), []

    def say(*words):
        os.write(pipe, (json.dumps([name, *words]) + "\n").encode())

    say("doing", "connect")
    engine = trisect.connect(path)
    for number in itertools.count():
        job, batch = (
            chance.choices(["append", "import", "rebuild", "erase"], [30, 2, 1, 4 * bool(mine)])[0],
            f"{name}.{number}",
        )
        size = chance.randint(1, 12) if job == "append" else 60
        rows = [{"id": f"{batch}/{size}/{n};", "colour": n % 3, "size": n % 5, "is": "tu"[n % 2]} for n in range(size)]
        say("doing", job)
        if job == "append":
            events = [
                {"type": "opened", "case": row["id"], "values": {"colour": row["colour"]}, "outcome": "t"}
                for row in rows
            ]
            say("head", engine.append(*events).head, batch)
            mine.append(rows[0]["id"])
        elif job == "import":
            say("head", trisect.import_table(engine, rows).regions[0].head, batch)
        elif job == "rebuild":
            engine.rebuild()
        else:
            say("erasing", case := mine.pop())
            say("erased", engine.erase(case).head, case)


def start(path, name, pipe):
    if process := os.fork():
        return process
    try:
        work(path, name, pipe)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def check(path, said):
    with trisect.connect(path) as engine:
        result = engine.verify()
        assert result.ok, result.problem
        engine.export(export := path.with_suffix(".jsonl"))
        hashes = {json.loads(line)["hash"] for line in export.read_text().splitlines()}
        cases = {row.case for row in engine.cases()}
    assert {words[2] for words in said if words[1] in ("head", "erased")} <= hashes, "an acknowledged event is lost"
    erasing = {words[2] for words in said if words[1] == "erasing"}
    batches = Counter(tuple(case.split("/")[:2]) for case in cases | erasing)
    assert all(count == int(size) for (_, size), count in batches.items()), "a batch is torn"
    assert len(erasing - cases) == result.erasures
    stored = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert not [case for case in erasing - cases if case.encode() in stored], "an erased id is still in the file"
    return result.position


def soak(kills, seed):
    """What the writers were doing when they died, and how much was acknowledged."""
    chance, counts = random.Random(seed), Counter()
    trisect.import_table(":memory:", [{"a": 1, "b": 1}], outcome="b")  # Loaded once, for every fork.
    for first in range(0, kills, KILLS_PER_LOG):
        with tempfile.TemporaryDirectory() as folder:
            with trisect.create(path := Path(folder, "log.db"), MODEL) as engine:
                trisect.import_table(
                    engine, [{"id": "first/1/0;", "colour": 0, "size": 0, "is": "t"}], id="id", outcome="is", target="t"
                )
            said = []
            for turn in range(first, min(kills, first + KILLS_PER_LOG), 2):
                names, (reading, writing) = [f"w{seed}-{turn}", f"w{seed}-{turn + 1}"], os.pipe()
                processes = [start(path, name, writing) for name in names]
                os.close(writing)
                for process in processes:
                    time.sleep(chance.uniform(0.002, 0.12))
                    os.kill(process, signal.SIGKILL)
                    assert os.waitpid(process, 0)[1] == signal.SIGKILL, "a writer failed"
                with open(reading) as pipe:
                    said += map(json.loads, pipe)
                doing = {words[0]: words[2] for words in said if words[1] == "doing"}
                counts.update(f"killed in {doing.get(name, 'connect')}" for name in names)
                position = check(path, said)
            counts.update(
                {"events": position, "acknowledged writes": sum(words[1] in ("head", "erased") for words in said)}
            )
    return counts


if __name__ == "__main__":
    kills, seed = map(int, [*sys.argv[1:], *["1000", "1"][len(sys.argv) - 1 :]])
    for what, count in sorted(soak(kills, seed).items()):
        print(f"{count:>9,}  {what}")
    print(f"After each of {kills:,} kills the log verified, with nothing acknowledged lost and no batch torn.")
