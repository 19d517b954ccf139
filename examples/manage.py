"""Django's commands for the claims example. Try `deploy`, then `runserver` and `relay`."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "claims.settings"
    execute_from_command_line()
