"""What a column's name says."""

import re
from collections.abc import Iterable

from trisect.events.values import Raw, folded

_CAPITAL_THAT_BEGINS_A_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_WORD = re.compile(r"[^\W\d_]+|#")

_NAME_OF_CODES = re.compile(
    r"""
    ( \b (id | key | (?<!of[ ]) code | cd | zip | postal | plz | cep
        | fips | sic | naics | nace | mcc | icd | drg | sku)
    | (zip | post | postal | pin | area | sort) code | postleitzahl | (postal | census) [ ] (area | district | tract)
    ) $
    | ^ (id | code | codigo | código) [ ]
    | ^ (region | district | county | state | country | ward | branch | store | department | occupation) $
    """,
    re.VERBOSE,
)
_NAME_OF_SERIAL_NUMBERS = re.compile(r"(\b(no|nr|num|number)|#)$")
_SERIAL_NUMBER = re.compile(r"\d{3,}(\.0)?")
"""With fewer digits, the likes of visit_number are counts."""


def words_of(name: str) -> str:
    """A name's words in lower case, with a space between them, however they were joined. Digits are dropped.

    >>> words_of("applicant_sex"), words_of("ZIPCode5")
    ('applicant sex', 'zip code')
    """
    spaced = _CAPITAL_THAT_BEGINS_A_WORD.sub(" ", name)
    return " ".join(_WORD.findall(folded(spaced)))


def are_codes(name: str, cells: Iterable[Raw]) -> bool:
    """Whether the numbers in a column's cells are labels, such as postcodes, whose order means nothing.

    >>> are_codes("zip", [60601, 60614]), are_codes("licence_no", [2700013]), are_codes("visit_no", [1, 2])
    (True, True, False)
    """
    words = words_of(name)
    if _NAME_OF_CODES.search(words):
        return True
    if _NAME_OF_SERIAL_NUMBERS.search(words):
        return all(_SERIAL_NUMBER.fullmatch(str(cell)) for cell in cells)
    return False
