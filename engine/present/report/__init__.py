"""Pages for an auditor: the report on a log, and the dossier of a case."""
