"""From a table to events: only what the log does not have yet.

An import goes through these stages, which `run` joins up. Only the last one locks the log.

1. `formats` reads a file, rows or a frame as a `SourceTable`, and `spool` sets the rows aside on disk.
2. `plan` looks at whole columns to settle the model: see `layout`, `outcomes`, `attributes` and `times`.
3. `entries` turns each row into what it says of a case, and gathers what is wrong with it.
4. `updates` compares the entries with the log and records the differences, unless they are `superseded`.
   `unchanged` and `told_already` spare it the rows that are sure to make none.
"""
