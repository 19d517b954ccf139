"""Whether a column's numbers have a decimal point or a decimal comma."""

from collections.abc import Mapping

from trisect.engine.importing.columns import Column
from trisect.engine.importing.layout import TableColumns
from trisect.engine.importing.numerals import DecimalMark
from trisect.engine.importing.source_table import column_key
from trisect.events.errors import InvalidInput, quoted


class DecimalMarks:
    """Settles the decimal mark of each column of one table.

    `given` is the option `--decimal`. `remembered` is the layout's mark, which an earlier file may have shown.
    """

    def __init__(self, columns: TableColumns, given: DecimalMark | None, remembered: DecimalMark | None) -> None:
        self._columns = columns
        self._given = given
        self._remembered = remembered
        self._shown: set[DecimalMark] = set()

    def of(self, column: Column, holds_numbers: Mapping[str, bool]) -> DecimalMark:
        """A column's mark: as its own cells show it, as the user says, or as other columns and earlier files agree.

        Attributes that are False in `holds_numbers` are text, so their columns have no say.
        Raises InvalidInput if the mark matters and nothing settles it.
        """
        profile = column.profile
        if profile.marks:
            [(commonest, _)] = profile.marks.most_common(1)
            self._shown.add(commonest)
            return commonest
        if not profile.ambiguous:  # Either mark would do.
            return "point"
        if self._given:
            return self._given

        marks_elsewhere = self._marks_elsewhere(holds_numbers)
        if len(marks_elsewhere) == 1:
            (agreed,) = marks_elsewhere
            self._shown.add(agreed)
            return agreed
        table = self._columns.table
        # Semicolons separate the cells where a comma is the decimal mark, and there 1.234 may have thousands.
        if not marks_elsewhere and "." in profile.ambiguous and table.separator != ";":
            return "point"
        raise InvalidInput(
            f"{table.name}: {quoted(profile.ambiguous)} in column {quoted(column.name)} could be a decimal or "
            "have thousands, and nothing else settles it. Name the decimal mark: --decimal point or --decimal comma."
        )

    def _marks_elsewhere(self, holds_numbers: Mapping[str, bool]) -> set[DecimalMark]:
        text_columns = {column_key(name) for name, numbers in holds_numbers.items() if not numbers}
        marks: set[DecimalMark] = set()
        for column in self._columns.all:
            if column_key(column.name) not in text_columns and column.all_numbers:
                marks.update(column.profile.marks)
        if self._remembered:
            marks.add(self._remembered)
        return marks

    def learned(self) -> DecimalMark | None:
        """The mark to remember for later files: the only one that this file showed, unless the user gave one."""
        if self._given or len(self._shown) != 1:
            return None
        (mark,) = self._shown
        return mark
