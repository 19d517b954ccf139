"""Cases' journeys: the stays that each has had, and the events that moved it."""

from trisect.projections.storage.snapshot import Snapshot, Stay


def journey(snapshot: Snapshot, case: str) -> list[Stay]:
    """Every stay of one case, in order. Raises NotFound if it has never been opened."""
    stays = list(snapshot.journeys(case))
    if not stays:
        raise snapshot.no_such_case(case)
    return stays
