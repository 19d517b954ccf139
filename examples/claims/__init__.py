"""A small Django application for insurance claims. docs/applications.md explains it; `glue` is its link to Trisect."""
