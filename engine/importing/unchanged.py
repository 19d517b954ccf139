"""Undated rows that say just what the log has. Most of a table that comes again are such, so they are found in bulk."""

from trisect.engine.importing.spool import EntryPage
from trisect.projections.storage.facts import outcomes_and_values
from trisect.projections.storage.snapshot import Snapshot


def without_unchanged(page: EntryPage, before: Snapshot) -> EntryPage:
    """Without the rows that are sure to change nothing. Nothing else may have changed their cases since `before`."""
    logged = outcomes_and_values(before, page.cases)
    attributes = list(page.values)
    may_change = []
    for case, values, outcome, closing in zip(page.cases, page.value_rows(), page.outcomes, page.closings, strict=True):
        if closing or case not in logged:
            may_change.append(True)
            continue
        logged_outcome, logged_values = logged[case]
        agrees = outcome in (None, logged_outcome) and values == tuple(map(logged_values.get, attributes))
        may_change.append(not agrees)
    return page.only(may_change)
