"""Made by `manage.py makemigrations`."""
# ruff: noqa: RUF012

import uuid

import django.db.models.deletion
from django.db import migrations, models

import claims.models


class Migration(migrations.Migration):
    initial = True

    operations = [
        migrations.CreateModel(
            name="Bookmark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("cursor", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=claims.models.new_id, editable=False, max_length=200, primary_key=True, serialize=False
                    ),
                ),
                ("filed", models.DateTimeField(auto_now_add=True)),
                ("claimant", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("collision", "collision"),
                            ("glass", "glass"),
                            ("theft", "theft"),
                            ("water", "water"),
                        ],
                        max_length=20,
                    ),
                ),
                ("channel", models.CharField(choices=[("broker", "broker"), ("online", "online")], max_length=20)),
                ("amount", models.DecimalField(decimal_places=2, max_digits=10)),
                ("policy_months", models.PositiveSmallIntegerField()),
                ("earlier_claims", models.PositiveSmallIntegerField()),
                (
                    "finding",
                    models.CharField(blank=True, choices=[("fraud", "fraud"), ("honest", "honest")], max_length=20),
                ),
                ("serial", models.BigIntegerField(editable=False, null=True, unique=True)),
            ],
        ),
        migrations.CreateModel(
            name="Outbox",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.UUIDField(default=uuid.uuid4)),
                ("event", models.JSONField()),
                ("claim", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="claims.claim")),
            ],
        ),
        migrations.CreateModel(
            name="Standing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("serial", models.BigIntegerField()),
                ("target", models.TextField()),
                (
                    "decision",
                    models.CharField(
                        choices=[("accept", "investigate"), ("defer", "ask for papers"), ("reject", "pay")],
                        db_index=True,
                        max_length=6,
                    ),
                ),
                ("probability", models.FloatField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="standings",
                        to="claims.claim",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("serial", "target"), name="one_standing")],
            },
        ),
    ]
