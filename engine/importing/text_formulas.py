"""Cells such as ="007", by which an export keeps a spreadsheet from taking text for a number or a date."""

import re

_TEXT_FORMULA = re.compile(r'="((?:[^"]|"")*)"')


def text_of_formula(cell: str) -> str | None:
    """What a spreadsheet shows for a formula that is just one text. None for any other cell.

    >>> text_of_formula('="007"'), text_of_formula('="A"&"B"')
    ('007', None)
    """
    match = _TEXT_FORMULA.fullmatch(cell.strip())
    if match is None:
        return None
    return match[1].replace('""', '"')


def unwrapped(cell: str) -> str:
    """A cell as it is, or else the text of its formula."""
    text = text_of_formula(cell)
    return cell if text is None else text
