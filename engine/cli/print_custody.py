"""Printing what a verification found and what an erasure did."""

from trisect.engine.cli.terminal import notice, say
from trisect.engine.custody.erasure import Erasure
from trisect.engine.custody.verification import Verification
from trisect.events.errors import counted


def show_verification(result: Verification, log_name: str, events_only: bool, head_given: bool) -> None:
    """The problem, or else how far the log is sound and its head."""
    if not result.ok:
        say(f"{log_name}: {result.problem}", fg="red")
        return
    checked = "chain" if events_only else "log"
    finding = f"The {checked} is sound up to position {result.position}"
    if result.erasures:
        finding += f", with {counted(result.erasures, 'erasure')}"
    say(f"{finding}.")
    say(f"Head: {result.head}")
    if not head_given:
        notice("Keep the head elsewhere: only verify --head can show later that the end was not rewritten.")


def show_erasure(erasure: Erasure) -> None:
    """How many events were changed, and the new head."""
    say(f"Erased the case from {counted(erasure.events, 'event')}. What remains is called {erasure.token}.")
    say(f"  Position {erasure.position}, head {erasure.head}")


def warn_of_traces(erasure: Erasure) -> None:
    """On standard error, where the case can still be found."""
    if erasure.mentions:
        positions = ", ".join(map(str, erasure.mentions))
        notice(f"The id also occurs in the note, tag or key of other events, which stay: {positions}.")
    notice("Earlier copies, exports and reports still hold it, and importing its row again brings it back.")
