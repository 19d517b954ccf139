"""The `trisect` command.

The modules in `commands` declare the commands and call the library. The `print_` modules write the results as text or
CSV, through `terminal` and `data_output`. Each command imports what it needs when it runs, so that help is quick.
"""

import io
import sys


def main() -> None:
    """Run the command line. It writes UTF-8 whatever the locale."""
    from trisect.engine.cli.commands import app
    from trisect.engine.cli.endings import cleaning_up_when_stopped, reporting_failed_output
    from trisect.engine.cli.starting import collecting_seldom

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with collecting_seldom(), cleaning_up_when_stopped(), reporting_failed_output():
        app()
