"""Runs the command for `python -m trisect`."""

from trisect.engine.cli import main

main()
