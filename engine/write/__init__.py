"""From a caller's event to the log: validate, derive, append, fold."""
