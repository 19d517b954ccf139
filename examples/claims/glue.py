"""All that keeps the claims and the log in step."""

from functools import cache

from django.conf import settings
from django.db import transaction

import trisect
from claims.models import Bookmark, Claim, Outbox, Standing
from trisect.events import Event


@cache
def engine() -> trisect.Engine:
    return trisect.connect(settings.TRISECT_LOG)


def record(claim: Claim, event: Event) -> None:
    """Call it in the transaction that changes the claim. If sending then fails, the relay tries again."""
    Outbox.objects.create(claim=claim, event=event.model_dump(mode="json"))
    transaction.on_commit(lambda: send(claim.id), robust=True)


@transaction.atomic
def send(case: str) -> None:
    """Move a claim's events from the outbox to the log. Their keys make it safe to repeat."""
    Bookmark.objects.select_for_update().get()
    for entry in Outbox.objects.filter(claim=case).order_by("id"):
        if engine().append(entry.event | {"key": entry.key}).erased:
            Claim.objects.filter(id=case).delete()
            return
        if entry.event["type"] == "opened":
            Claim.objects.filter(id=case).update(serial=engine().decide(case).serial)
        entry.delete()


def follow(wait: float = 0) -> bool:
    """Apply a page of the feed, and say whether there is more."""
    cursor = Bookmark.objects.get().cursor
    page = engine().case_changes(cursor, limit=500, wait=wait, probabilities=True)
    with transaction.atomic():
        if not Bookmark.objects.filter(cursor=cursor).update(cursor=page.cursor):
            return True  # Another relay has applied this page.
        for change in page:
            if change.after is None:
                Standing.objects.filter(serial=change.serial, target=change.target).delete()
            else:
                values = {"case_id": change.case, "decision": change.after, "probability": change.probability}
                Standing.objects.update_or_create(values, serial=change.serial, target=change.target)
        Claim.objects.filter(serial__in={change.serial for change in page if change.erased}).delete()
    return page.more
