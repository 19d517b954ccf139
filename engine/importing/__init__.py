"""From a table to events: only what the log does not have yet."""
