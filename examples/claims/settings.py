"""Settings for trying the example on your own machine.

The claims and the log are two files in the current folder. If CLAIMS_POSTGRES names a database, both are kept there,
and PGHOST, PGUSER and PGPASSWORD say how to reach it.
"""

import os
from typing import Any

INSTALLED_APPS = ["claims"]
ROOT_URLCONF = "claims.views"
ALLOWED_HOSTS = ["localhost", "127.0.0.1"]
SECRET_KEY = "for the example only"
MIDDLEWARE = ["django.middleware.csrf.CsrfViewMiddleware"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES: dict[str, dict[str, Any]]
if name := os.environ.get("CLAIMS_POSTGRES"):
    DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": name}}
    TRISECT_LOG = f"postgresql:///{name}?log=claims"
else:
    # SQLite has no row locks, so each transaction takes the file's lock at once. What is deleted is overwritten.
    options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA secure_delete = ON"}
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "claims.db", "OPTIONS": options}}
    TRISECT_LOG = "claims-log.db"
