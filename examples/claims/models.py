"""The claims, and the three tables that keep them in step with the log."""

import uuid

from django.db import models

from claims.rules import LABELS


def new_id() -> str:
    return uuid.uuid4().hex


class Claim(models.Model):
    """Its id is its case's id. The claimant's name never goes to the log."""

    id = models.CharField(primary_key=True, max_length=200, default=new_id, editable=False)
    filed = models.DateTimeField(auto_now_add=True)
    claimant = models.CharField(max_length=100)
    kind = models.CharField(max_length=20, choices={kind: kind for kind in ("collision", "glass", "theft", "water")})
    channel = models.CharField(max_length=20, choices={channel: channel for channel in ("broker", "online")})
    amount = models.DecimalField(max_digits=10, decimal_places=2)
    policy_months = models.PositiveSmallIntegerField()
    earlier_claims = models.PositiveSmallIntegerField()
    finding = models.CharField(max_length=20, choices={"fraud": "fraud", "honest": "honest"}, blank=True)
    serial = models.BigIntegerField(null=True, unique=True, editable=False)
    """Its case's serial, which is all that the feed can tell of an erased case."""


class Outbox(models.Model):
    """An event that the log may not have yet. It goes when it has been sent, or when its claim does."""

    claim = models.ForeignKey(Claim, models.CASCADE)
    key = models.UUIDField(default=uuid.uuid4)
    event = models.JSONField()


class Standing(models.Model):
    """A row of `cases()`. Not every case is a claim here: history may be imported, and evidence may outlive its id."""

    serial = models.BigIntegerField()
    target = models.TextField()
    case = models.ForeignKey(Claim, models.DO_NOTHING, db_constraint=False, related_name="standings")
    decision = models.CharField(max_length=6, choices=LABELS, db_index=True)
    probability = models.FloatField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["serial", "target"], name="one_standing"),)


class Bookmark(models.Model):
    """One row: how far the feed has been followed. Sending and following take turns by its lock."""

    cursor = models.TextField(default="")
