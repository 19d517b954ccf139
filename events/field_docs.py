"""The docstrings of fields, for JSON schemas. pydantic would read them as each class is made, and slow every start."""

import ast
import inspect
from itertools import pairwise
from textwrap import dedent


def field_docs(model: type) -> dict[str, str]:
    """The text that stands under each field in the class that last declared it."""
    docs: dict[str, str] = {}
    for declaring in reversed(model.__mro__):
        for name in inspect.get_annotations(declaring):
            docs.pop(name, None)
        # Source is found by name, so a class that was made by a call could be given another's.
        is_named = getattr(inspect.getmodule(declaring), declaring.__name__, None) is declaring
        if is_named and vars(declaring).get("__pydantic_fields__"):
            docs |= _own_docs(declaring)
    return docs


def _own_docs(model: type) -> dict[str, str]:
    try:
        (definition,) = ast.parse(dedent(inspect.getsource(model))).body
    except (OSError, TypeError):  # Its source is not installed, or it was typed at a prompt.
        return {}
    assert isinstance(definition, ast.ClassDef)
    docs = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docs[name] = inspect.cleandoc(text)
    return docs
