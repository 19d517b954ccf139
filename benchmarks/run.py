"""Trisect beside its peers, in one run. Contenders have processes of their own, and take turns."""

import argparse
import os
import platform
import sqlite3
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

# Each part is a function in the module named here. Every measured process imports this file again, so the modules
# are loaded only when they are needed: otherwise their libraries would count towards its memory.
PARTS = {
    "append": "writing",
    "single": "writing",
    "change": "writing",
    "panel": "writing",
    "postgres": "writing",
    "replay": "replaying",
    "commands": "commands",
    "cases": "reading",
    "restating": "reading",
    "aged": "ageing",
    "classify": "desk_work",
    "queue": "desk_work",
    "growth": "growth",
    "shapes": "growth",
    "reducts": "analysis",
    "parallel": "analysis",
    "tables": "decisions",
    "noise": "decisions",
    "histories": "decisions",
    "fits": "decisions",
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all if none is named")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument(
        "--data",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "shared" / "data",
        help="the public tables and histories; parts that need them are left out without",
    )
    parser.add_argument("--rough-python", help="a Python that has scikit-rough and scikit-learn 1.5.2")
    arguments = parser.parse_args()
    unknown = set(arguments.parts) - PARTS.keys()
    if unknown:
        parser.error(f"there is no part called {', '.join(unknown)}")
    if not arguments.parts:
        arguments.parts = list(PARTS)
    return arguments


def main() -> None:
    from bench import Bench

    arguments = _parse_arguments()
    versions = ", ".join(f"{name} {version(name)}" for name in ("eventsourcing", "numpy", "pandas"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {versions}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            folder=Path(folder), scale=arguments.scale, data=arguments.data, rough_python=arguments.rough_python
        )
        for part in arguments.parts:
            module = import_module(PARTS[part])
            run_part = getattr(module, part)
            run_part(bench)


if __name__ == "__main__":
    main()
