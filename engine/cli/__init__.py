"""The `trisect` command. Each command imports what it needs when it runs, so that help is quick."""

import io
import sys


def main() -> None:
    from trisect.engine.cli.commands import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app()
