from typing import Any

from django.core.management import BaseCommand, CommandParser

import trisect
from claims import glue
from claims.models import Outbox


class Command(BaseCommand):
    help = "Send what is left in the outbox, and follow the feed. Run it under something that restarts it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--once", action="store_true", help="Stop when it has caught up.")

    def handle(self, *, once: bool, **options: Any) -> None:
        self.catch_up(wait=0)
        while not once:
            self.catch_up(wait=5)

    def catch_up(self, wait: float) -> None:
        for case in Outbox.objects.values_list("claim", flat=True).distinct():
            try:
                glue.send(case)
            except trisect.InvalidInput as error:  # It stays in the outbox, and holds up no other claim.
                self.stderr.write(f"The log refuses an event of claim {case}: {error.code}.")
        while glue.follow(wait):
            pass
