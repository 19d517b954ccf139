"""Files in and out: text, documents, tables and scenarios."""
