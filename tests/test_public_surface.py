"""Every public function and method says what it takes, and shows an example."""

import inspect
import re

import pytest

import trisect
import trisect.sklearn


def is_ours(thing):
    return thing.__module__.startswith("trisect.")


def methods_of(cls):
    """Trisect's own public methods. Those inherited from pydantic, scikit-learn or Python are theirs to document."""
    for name, member in inspect.getmembers_static(cls):
        function = getattr(member, "__func__", member)
        if name.startswith("_") or not inspect.isfunction(function):
            continue
        if is_ours(inspect.unwrap(function)):
            yield function


def public_names():
    for module in (trisect, trisect.sklearn):
        for name in module.__all__:
            yield getattr(module, name)


def public_functions():
    functions = []
    for public in public_names():
        if inspect.isclass(public):
            functions.extend(methods_of(public))
        else:
            functions.append(public)
    return list(dict.fromkeys(functions))


def unnamed_parameters(function, docstring):
    """The examples do not count: they show a parameter without saying what it means."""
    prose = docstring.partition(">>>")[0]
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"\b{name}\b", prose)]


def qualified_name(thing):
    return thing.__qualname__


@pytest.mark.parametrize("function", public_functions(), ids=qualified_name)
def test_a_public_function_names_its_parameters_and_has_an_example(function):
    docstring = function.__doc__ or ""
    assert ">>> " in docstring
    assert unnamed_parameters(function, docstring) == []


@pytest.mark.parametrize(
    "cls", [trisect.Table, trisect.sklearn.ReductSelector, trisect.sklearn.ThreeWayClassifier], ids=qualified_name
)
def test_a_class_that_users_construct_names_its_parameters_and_has_an_example(cls):
    assert ">>> " in cls.__doc__
    assert unnamed_parameters(cls, cls.__doc__) == []
