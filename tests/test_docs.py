"""The manual's examples run, and say what the product says."""

import doctest
import importlib
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from support import ROOT

import trisect
from trisect.engine.cli.commands import app
from trisect.engine.importing.options import ImportOptions
from trisect.events.model import ModelFields
from trisect.events.vocabulary import TYPES

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands

# A fenced block: its language, the file to save it as (if any), and its text.
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
# In a console block: a command, and its output up to the next command.
COMMAND_AND_OUTPUT = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# A link's file and anchor. Either may be empty.
LINK = re.compile(r"\]\(([^)#]*)#?([^)]*)\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)

PAGES_WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text())]


def check_python_block(text, names, page):
    """Runs the block with the names that earlier ones defined, and returns the names after it."""
    example = doctest.DocTestParser().get_doctest(text, globs=names, name=page.name, filename=None, lineno=0)
    result = doctest.DocTestRunner().run(example, clear_globs=False)
    assert not result.failed
    return example.globs


def check_console_block(text):
    for command, expected in COMMAND_AND_OUTPUT.findall(text):
        shown = subprocess.run(command, shell=True, check=True, capture_output=True, encoding="utf-8").stdout
        assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS), shown


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
@pytest.mark.slow
def test_examples(page, tmp_path, monkeypatch):
    """A page's blocks run in order, in one folder, as a reader would type them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("scenarios").symlink_to(ROOT / "scenarios")
    names = {}
    for kind, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(text)
        elif kind == "pycon":
            names = check_python_block(text, names, page)
        elif kind == "console":
            check_console_block(text)
        else:
            assert kind == "sh"  # The installing commands, which .ci/run runs.


def anchor_of(heading):
    words = re.sub(r"[^\w -]", "", heading)
    return words.lower().replace(" ", "-")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(page.read_text()):
        linked = page.parent / file if file else page
        text = linked.read_text(errors="replace")  # It may be a picture.
        if anchor:
            assert anchor in [anchor_of(heading) for heading in HEADING.findall(text)]


def test_docstring_examples():
    modules = [module.name for module in pkgutil.walk_packages(trisect.__path__, "trisect.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in modules if "__main__" not in name]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_an_example_and_a_place_in_the_readme(run, name):
    assert f"Example: trisect {name} " in run(name, "--help").stdout
    assert all(parameter.help for parameter in COMMANDS[name].params)
    assert f"`trisect {name}`" in README.read_text()


def test_the_manual_names_every_event_field_and_option():
    events_page = (ROOT / "docs" / "events.md").read_text()
    for name in (*TYPES, *ModelFields.model_fields):
        assert f"`{name}`" in events_page

    importing_page = (ROOT / "docs" / "importing.md").read_text()
    parameters = {parameter.name for parameter in COMMANDS["import"].params}
    for name in ImportOptions.model_fields:
        option = "--" + name.replace("_", "-")
        assert f"`{option}" in importing_page
        assert name in parameters


def test_the_package_offers_its_names():
    assert all(hasattr(trisect, name) for name in trisect.__all__)
    assert not hasattr(trisect, "nothing")
