"""What type checkers are told of the library is what it takes."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from trisect import events
from trisect.engine.importing.keywords import ImportKeywords
from trisect.engine.importing.options import ImportOptions

CLASSES = [each for each in map(vars(events).get, events.__all__) if hasattr(each, "model_fields")]


def declared_keywords(cls):
    """Those of the `__init__` that only type checkers see; None if the class has none."""
    for node in ast.walk(ast.parse(inspect.getsource(cls))):
        if isinstance(node, ast.FunctionDef) and node.name == "__init__":
            keywords = {argument.arg for argument in node.args.kwonlyargs}
            if node.args.kwarg:
                unpacked = getattr(inspect.getmodule(cls), node.args.kwarg.annotation.slice.id)
                keywords.update(unpacked.__annotations__)
            return keywords
    return None


def test_each_constructor_declares_the_fields_of_its_class():
    declared = {cls: keywords for cls in CLASSES if (keywords := declared_keywords(cls))}
    assert events.Losses in declared
    assert declared == {cls: set(cls.model_fields) for cls in declared}


def test_import_table_declares_each_option():
    assert ImportKeywords.__annotations__.keys() == ImportOptions.model_fields.keys()


@pytest.mark.slow
def test_strict_mypy_passes_natural_code_and_finds_mistakes():
    """Strict mode also fails on an `ignore` that hides nothing."""
    pytest.importorskip("mypy")
    root = Path(__file__).parents[1]
    command = [sys.executable, "-m", "mypy", "--strict", "tests/typed/application.py"]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
