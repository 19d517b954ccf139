"""Columns that say who a person is, or how to reach them. An import records none unless it is named."""

import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from trisect.engine.importing.column_names import words_of
from trisect.engine.importing.columns import MANY, Column
from trisect.engine.importing.missing import is_no_answer
from trisect.events.values import folded

_CELLS_LOOKED_AT = 500
_CHARACTERS_LOOKED_AT = 200
_SHARE_UNDER_ITS_NAME = 0.5
_SHARE_UNDER_ANY_NAME = 0.25

_PERSON = r"""
    ( customer | cust | client | patient | applicant | borrower | claimant | defendant | employee | student | member
    | person | candidate | tenant | passenger | driver | insured | holder | policyholder | cardholder | owner | user
    | contact | guardian | parent | mother | father | spouse | kin | guarantor | beneficiary | caller | reporter
    | requester | assignee | agent | manager | officer | doctor | physician )
"""
_NAME_OF_NAMES = re.compile(
    rf"""
    \b (first | last | middle | given | family | maiden | full | legal | nick | sur | fore | christian | preferred)
        [ ]? (names? | nm) $
    | \b {_PERSON} ([ ]s)? [ ]? (name | nm | first | last) $
    | \b name [ ] (first | last | given | family | (of[ ])? {_PERSON}) $
    | \b ([fl][ ]?name | vorname | nachname | pr[eé]nom | apellidos? | cognome | voornaam | achternaam) $
    | ^ (names? | nom | nombre | nome | naam) $
    """,
    re.VERBOSE,
)
_NAME_OF_PARTS_OF_NAMES = re.compile(r"first|last|middle|given")
_NAME_OF_PEOPLE = re.compile(_PERSON, re.VERBOSE)
_LETTERS = re.compile(r"[^\W\d_]{2}")
_FULL_NAME = re.compile(r"[^\W\d_][^\d_ ]*( [^\W\d_][^\d_ ]*){1,4}")
_YES_OR_NO = {"yes", "no", "true", "false"}
_TITLES_AND_GIVEN_NAMES = frozenset(
    """
    mr mrs ms miss dr aaron ada adam ahmed aisha alan alex ali alice amanda amy ana andrea andrew angela ann anna anne
    anthony antonio barbara ben betty bob brian carlos carol catherine charles chris christopher claire daniel david
    deborah diana donald donna edward elena elizabeth emily emma eric eva eve fatima francesco frank gary george grace
    hannah hans harry helen henry ian ivan jack jacob james jan jane jason jean jeffrey jennifer jessica joao john
    jonathan jorge jose josé joseph joshua juan julia julie karen kate kenneth kevin kimberly laura linda lisa lucas
    lucy luis marco margaret maria marie mark martin mary matthew melissa michael michelle miguel mohamed mohammed
    muhammad nancy nicholas nicole noah olga oliver olivia omar patricia patrick paul pedro peter pierre priya rachel
    rahul raj rebecca richard robert ruth ryan sam samuel sandra sara sarah scott sofia sophie stephanie stephen steven
    susan thomas timothy tom wei william yuki
    """.split()  # noqa: SIM905
)
_FEWEST_GIVEN_NAMES = 3
_FEW_VALUES = 4

_KIND_OF_STREET = r"""
    ( street | st | road | rd | avenue | ave | lane | ln | drive | dr | boulevard | blvd | way | court | ct | place
    | close | terrace | crescent | square | highway | hwy | parkway | gardens | circle ) \b
"""
_STREET = re.compile(
    rf"""
    \b \d+ [a-z]? ,? [ ] ([^\W\d] [\w.'-]* [ ] | \d+ [a-z]{{2}} [ ]){{1,4}} {_KIND_OF_STREET}
    | (strasse | str\. | weg | gasse | platz | allee | straat | laan) [ ] \d
    | \b \d+ ,? [ ] (rue | avenue | boulevard) [ ]
    | ^ (calle | avenida | rua) [ ] .* \d
    | \b p\.? [ ]? o\.? [ ] box [ ] \d
    """,
    re.VERBOSE,
)
_PHONE = re.compile(
    r"""
    ^ ( \+ \d ([ ().-]{0,2} \d){8,14} (?<! \.\d\d)      # +44 20 7946 0958, but not an amount with its sign
      | (1[ .-])? (\(\d{3}\) [ ]? | \d{3} [ .-]) \d{3} [ .-] \d{4}
      | \(? 0 [1-9] \d{0,3} \)? ([ /-] \d{3,8}){1,3} (?<= [\d /()-]{11})
      | 0 [1-9] ([ .] \d\d){4}
      | 0 [67] \d{8,9}
    ) ([ ]? (x | ext\.?) [ ]? \d+)? $
    """,
    re.VERBOSE,
)


class _Detail(NamedTuple):
    """A kind of personal detail."""

    reason: str
    form: re.Pattern[str]
    """Cells of this form give it away under any name."""
    name: re.Pattern[str]
    loose_form: re.Pattern[str]
    """Under such a name this form is enough. It tells a phone number from a `phone` that is yes or no."""


_DETAILS = (
    _Detail(
        reason="e-mail addresses",
        form=re.compile(r"[\w.+-]@[\w-]+\.[^\W\d]"),
        name=re.compile(r"\be? ?mail( address)?$"),
        loose_form=re.compile(r"\S ?(@|[(\[]at[)\]])"),
    ),
    _Detail(
        reason="phone numbers",
        form=_PHONE,
        name=re.compile(
            r"(phone|\b(tel|telefon|tel[eé]fono|mobile?|mob|cell|fax|msisdn|contact))( (n[or]|num\w*|#))?$"
        ),
        loose_form=re.compile(r"^(?!-?\d+[.,]\d*[1-9]\d*$)\D{0,5}\d([ ()./-]{0,3}\d){6}"),
    ),
    _Detail(
        reason="street addresses",
        form=_STREET,
        name=re.compile(r"(ad+resse?|\b(addr|street|strasse|direcci[oó]n))( (line|name))?$"),
        loose_form=re.compile(
            rf"\d\w?,? [ ] .*[^\W\d]{{3}} | [^\W\d]{{3}}.* [ ] \d | \b{_KIND_OF_STREET} | strasse", re.VERBOSE
        ),
    ),
    _Detail(
        reason="numbers that identify a person",
        form=re.compile(r"^(\d{3}-\d\d-\d{4}|[a-z]{2}\d\d( ?[a-z\d]{4}){2}( ?\d{4}){1,5} ?\d{0,3})$"),
        name=re.compile(
            r"\b(ssn|social security|passport|national (id|insurance)|nino|nhs|iban|ip( address)?)( (no|number))?$"
        ),
        loose_form=re.compile(r"\d([ .-]?\d){5}"),
    ),
)


def why_personal(column: Column) -> str | None:
    """What kind of personal detail a column holds, or None if it seems to hold none."""
    words = words_of(column.name)
    cells = (cell for cell, _ in column.cells() if not is_no_answer(cell))
    texts = [folded(str(cell)[:_CHARACTERS_LOOKED_AT]) for cell in islice(cells, _CELLS_LOOKED_AT)]
    if not texts:
        return None
    for detail in _DETAILS:
        if _share(detail.form.search, texts) >= _SHARE_UNDER_ANY_NAME:
            return detail.reason
        if detail.name.search(words) and _share(detail.loose_form.search, texts) >= _SHARE_UNDER_ITS_NAME:
            return detail.reason
    if _are_names(words, texts, filled=column.profile.filled):
        return "people's names"
    return None


def _are_names(words: str, texts: Sequence[str], filled: int) -> bool:
    """The less a column's name says, the more its different `texts` must show."""
    if _share(_LETTERS.search, texts) < _SHARE_UNDER_ITS_NAME or _YES_OR_NO.issuperset(texts):
        return False
    if _NAME_OF_NAMES.search(words):
        return True
    if _NAME_OF_PARTS_OF_NAMES.fullmatch(words) and len(texts) > min(_FEW_VALUES, filled / 2):
        return True
    are_full_names = len(texts) > MANY and _share(_FULL_NAME.fullmatch, texts) >= _SHARE_UNDER_ITS_NAME
    if are_full_names and _NAME_OF_PEOPLE.fullmatch(words):
        return True
    with_given_name = sum(map(_has_given_name, texts))
    return with_given_name >= max(_FEWEST_GIVEN_NAMES, _SHARE_UNDER_ANY_NAME * len(texts))


def _has_given_name(text: str) -> bool:
    """Whether it begins with a title or a common given name, or has one after a comma, as in "Smith, Mary"."""
    words = words_of(text.rpartition(",")[2]).split()
    return bool(words) and words[0] in _TITLES_AND_GIVEN_NAMES


def _share(test: Callable[[str], object], texts: Sequence[str]) -> float:
    return sum(1 for text in texts if test(text)) / len(texts)
