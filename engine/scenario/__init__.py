"""Scenario files: reading one, and playing it into a new log."""
