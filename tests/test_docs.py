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

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = typer.main.get_command(app).commands


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
@pytest.mark.slow
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("scenarios").symlink_to(ROOT / "scenarios")
    names = {}
    for kind, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).write_text(text)
        elif kind == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page.name, None, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        elif kind == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                shown = subprocess.run(command, shell=True, check=True, capture_output=True, encoding="utf-8").stdout
                assert doctest.OutputChecker().check_output(expected, shown, doctest.ELLIPSIS), shown
        else:
            assert kind == "sh"  # The installing commands, which .ci/run runs.


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / (file or page.name)).read_text(errors="replace")
        headings = [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", text)
        ]
        assert not anchor or anchor in headings


def test_docstring_examples():
    modules = [each.name for each in pkgutil.walk_packages(trisect.__path__, "trisect.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in modules if "__main__" not in name]
    assert (sum(each.failed for each in results), sum(each.attempted for each in results) > 0) == (0, True)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_an_example_and_a_place_in_the_readme(run, name):
    assert f"Example: trisect {name} " in run(name, "--help").stdout
    assert all(parameter.help for parameter in COMMANDS[name].params)
    assert f"`trisect {name}`" in PAGES[0].read_text()


def test_the_manual_names_every_event_field_and_option():
    events, importing = ((ROOT / "docs" / name).read_text() for name in ("events.md", "importing.md"))
    assert [name for name in (*TYPES, *ModelFields.model_fields) if f"`{name}`" not in events] == []
    assert [name for name in ImportOptions.model_fields if f"`--{name.replace('_', '-')}" not in importing] == []
    assert set(ImportOptions.model_fields) <= {parameter.name for parameter in COMMANDS["import"].params}


def test_the_package_offers_its_names():
    assert all(hasattr(trisect, name) for name in trisect.__all__)
    assert not hasattr(trisect, "nothing")
