"""Trisect beside its peers, in one run. Contenders have processes of their own, and take turns."""

import argparse
import os
import platform
import sqlite3
import tempfile
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

PARTS = {
    **dict.fromkeys(("append", "single", "change", "panel", "postgres"), "writing"),
    **dict.fromkeys(("replay", "cases"), "reading"),
    **dict.fromkeys(("growth", "shapes", "imports"), "growth"),
    **dict.fromkeys(("reducts", "estimators", "parallel"), "analysis"),
}


def main() -> None:
    from bench import Bench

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
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part called {', '.join(unknown)}")
    versions = ", ".join(f"{name} {version(name)}" for name in ("eventsourcing", "numpy", "pandas"))
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {versions}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.scale, arguments.data, arguments.rough_python)
        for part in arguments.parts or PARTS:
            getattr(import_module(PARTS[part]), part)(bench)


if __name__ == "__main__":
    main()
