"""The pages. They believe the X-User header, so put them behind whatever signs your users in."""

import uuid

from asgiref.sync import sync_to_async
from django import forms
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F, FilteredRelation, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import aget_object_or_404, get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.http import require_POST

import trisect
from claims.glue import engine, record
from claims.models import Claim
from claims.rules import LABELS, MODEL
from trisect.events import Acted, MigratedIn, MigratedOut, Opened

ORDERS = {
    "filed": F("filed").desc(),
    "decision": F("decision").asc(nulls_last=True),
    "probability": F("probability").desc(nulls_last=True),
}

ClaimForm = forms.modelform_factory(Claim, fields=["claimant", *MODEL.attributes])


class FindingForm(forms.Form):
    finding = forms.ChoiceField(choices={"fraud": "fraud", "honest": "honest"})


class ActionForm(forms.Form):
    """The hidden fields carry what was on the screen, and a key so that a double click counts once."""

    decision = forms.ChoiceField(choices=LABELS)
    note = forms.CharField(required=False, empty_value=None)
    seen = forms.IntegerField(widget=forms.HiddenInput)
    version = forms.IntegerField(widget=forms.HiddenInput)
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)


def refusal(reason: str, status: int) -> HttpResponse:
    return HttpResponse(reason, "text/plain; charset=utf-8", status)


def list_claims(request: HttpRequest) -> HttpResponse:
    """Filtered, sorted and paged by the database, with no call to Trisect."""
    claims = Claim.objects.annotate(
        fraud=FilteredRelation("standings", condition=Q(standings__target="fraud")),
        decision=F("fraud__decision"),
        probability=F("fraud__probability"),
    )
    if decision := request.GET.get("decision"):
        claims = claims.filter(decision=decision)
    order = ORDERS.get(request.GET.get("order", ""), ORDERS["filed"])
    page = Paginator(claims.order_by(order, "filed", "id"), 50).get_page(request.GET.get("page"))
    return render(request, "list.html", {"page": page, "labels": LABELS, "orders": ORDERS, "form": ClaimForm()})


@require_POST
@transaction.atomic
def file_claim(request: HttpRequest) -> HttpResponse:
    form = ClaimForm(request.POST)
    if not form.is_valid():
        return refusal(form.errors.as_text(), 422)
    claim = form.save()
    values = {name: getattr(claim, name) for name in MODEL.attributes}
    record(claim, Opened(case=claim.id, values=values, at=claim.filed))
    return redirect("claim", claim.id)


@require_POST
@transaction.atomic
def close_claim(request: HttpRequest, case: str) -> HttpResponse:
    claim = get_object_or_404(Claim.objects.select_for_update(), id=case)  # The lock keeps its events in order.
    form = FindingForm(request.POST)
    if not form.is_valid():
        return refusal(form.errors.as_text(), 422)
    if claim.finding != form.cleaned_data["finding"]:
        claim.finding = form.cleaned_data["finding"]
        claim.save(update_fields=["finding"])
        migration = MigratedIn if claim.finding == "fraud" else MigratedOut
        record(claim, migration(case=case, at=timezone.now(), by=request.headers.get("X-User")))
    return redirect("claim", case)


async def show_claim(request: HttpRequest, case: str) -> HttpResponse:
    """Trisect's calls block, so this one runs in a thread. Any thread will do."""
    claim = await aget_object_or_404(Claim, id=case)
    context: dict[str, object] = {"claim": claim, "finding_form": FindingForm()}
    try:
        verdict = await sync_to_async(lambda: engine().explain(case), thread_sensitive=False)()
    except trisect.NotFound:  # Its opening is still in the outbox, or it has been withdrawn.
        return render(request, "claim.html", context)
    form = ActionForm(initial={"decision": verdict.decision, "seen": verdict.position, "version": verdict.version})
    actions = [(action, LABELS[action.said], LABELS[action.decision]) for action in verdict.actions]
    return render(request, "claim.html", context | {"verdict": verdict, "actions": actions, "action_form": form})


@require_POST
def act(request: HttpRequest, case: str) -> HttpResponse:
    """An action changes no table here, and its handler must hear of a conflict now. So it skips the outbox."""
    form = ActionForm(request.POST)
    if not form.is_valid():
        return refusal(form.errors.as_text(), 422)
    version = form.cleaned_data.pop("version")
    try:
        action = Acted(case=case, by=request.headers.get("X-User"), **form.cleaned_data)
        engine().append(action, expected={case: version})
    except trisect.Conflict:
        return refusal("This claim has changed since you opened it. Look at it again.", 409)
    except trisect.InvalidInput as error:
        if error.code == "note_needed":
            return refusal("You are going against the advice. Give the reason in a note.", 422)
        return refusal(str(error), 422)
    return redirect("claim", case)


urlpatterns = [
    path("", list_claims, name="list"),
    path("claims", file_claim, name="file"),
    path("claims/<case>", show_claim, name="claim"),
    path("claims/<case>/finding", close_claim, name="finding"),
    path("claims/<case>/action", act, name="action"),
]
