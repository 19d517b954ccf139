"""The mathematics. Nothing here reads a table, a file or a clock."""
