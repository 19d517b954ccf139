from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, call_command

import trisect
from claims.models import Bookmark
from claims.rules import MODEL, REVIEWER


class Command(BaseCommand):
    help = "Bring the database and the log up to this release. Running it again changes nothing."

    def handle(self, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        Bookmark.objects.get_or_create(id=1)
        with trisect.create(settings.TRISECT_LOG, MODEL, exist_ok=True) as engine:
            moved = engine.configure(MODEL).moved
            engine.append(REVIEWER)
        self.stdout.write(f"Deployed. Decisions moved: {len(moved)}.")
