"""Which attributes an import protects: those that it is told to, and new ones whose names call for it."""

import re
from collections.abc import Collection, Iterable

from trisect.engine.importing.column_names import words_of
from trisect.events.errors import InvalidInput, quoted

# Age is not here: much of medicine and insurance rests on it, and accounts and cars have ages too.
_PROTECTED_WORDS = re.compile(
    r"""
    \b (
        sex | gender | transgender | female | male | sexuality | sexual [ ]? orientation
        | race | racial | ethnic | ethnicity | caste | skin [ ]? colou?r
        | religion | religious [ ]? (affiliation | beliefs?)
        | nationality | citizen | citizenship | national [ ]? origin | native [ ]? country | country [ ]of[ ] birth
        | foreign [ ]? worker | ^ foreign $         # A foreign transaction is no person,
        | disability | disabilities | ^ disabled $  # nor is a disabled account.
        | pregnancy | pregnant
        | marital ([ ]? status)? | married
    ) \b
    """,
    re.VERBOSE,
)


def calls_for_protection(name: str) -> bool:
    """Whether a column's name has one of the protected words, as a whole word.

    >>> [calls_for_protection(name) for name in ("applicant_sex", "MaritalStatus", "sussex_branch", "trace")]
    [True, True, False, False]
    """
    return _PROTECTED_WORDS.search(words_of(name)) is not None


def protection_marks(by_name: Iterable[str], use: Collection[str], protect: Collection[str]) -> dict[str, bool]:
    """Whether each attribute is to be protected, for those that an import has a say on.

    Those in `by_name` are protected if their names call for it. The user's `use` and `protect` overrule that.
    Raises InvalidInput if those two name the same attribute.
    """
    marks = {name: True for name in by_name if calls_for_protection(name)}
    for name in use:
        marks[name] = False
    for name in protect:
        if name in use:
            raise InvalidInput(f"{quoted(name)} cannot be both compared on and protected. Take it out of one list.")
        marks[name] = True
    return marks
