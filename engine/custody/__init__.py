"""Looking after a log: verifying it, moving it, and erasing a person from it."""
