"""The rules of docs/architecture.md that import-linter and mypy cannot hold."""

import ast
import re
from collections import defaultdict
from typing import get_args

from support import ROOT

from trisect.events.estimator import EstimatorName

SOURCES = sorted(path for folder in ("events", "projections", "engine") for path in (ROOT / folder).rglob("*.py"))
SQL = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA|CREATE)\b")


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def parsed(path):
    return ast.parse(path.read_text("utf-8"))


def strings_in(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def public_types_in(tree):
    """Classes, and aliases such as `Key = tuple[Code, ...]`. Type variables are left out."""
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            yield node.name
        elif isinstance(node, ast.Assign) and "TypeVar" not in ast.unparse(node.value):
            name = ast.unparse(node.targets[0])
            if re.fullmatch(r"[A-Z][a-z]\w*", name):
                yield name


def test_no_two_types_share_a_name():
    homes = defaultdict(list)
    for path in SOURCES:
        for name in public_types_in(parsed(path)):
            homes[name].append(name_of(path))
    assert "Verdict" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_sql_lies_only_in_the_log_the_storage_layer_and_the_importers_own_spool():
    with_sql = {name_of(path) for path in SOURCES if any(map(SQL.search, strings_in(parsed(path))))}
    elsewhere = {name for name in with_sql if not name.startswith(("events/log/", "projections/storage/"))}
    assert elsewhere == {"engine/importing/spool.py"}


def test_only_the_vocabulary_and_the_registry_name_a_kind_of_estimator():
    kinds = set(get_args(EstimatorName))
    naming = {name_of(path) for path in SOURCES if kinds & set(strings_in(parsed(path)))}
    naming.remove("engine/cli/print_groups.py")  # Its "ratio" is a column's name.
    assert naming == {"events/estimator.py", "events/codec.py", "projections/model/estimators/__init__.py"}
