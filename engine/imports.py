"""Importing a table through the library."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, Unpack

from trisect.engine.engine import Engine
from trisect.engine.importing.formats import Source
from trisect.engine.importing.keywords import ImportKeywords
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.run import run_import
from trisect.engine.importing.summary import ImportSummary
from trisect.engine.progress import Report, reporter
from trisect.engine.scenario.script import read_model_file
from trisect.engine.write.store import Store
from trisect.events.errors import InvalidInput, quoted
from trisect.events.log.locations import Location, exists


def import_table(
    log: Location | Engine,
    source: Source,
    *,
    dry_run: bool = False,
    progress: Report | None = None,
    **options: Unpack[ImportKeywords],
) -> ImportSummary:
    """Append to a log what a table says and the log does not have yet.

    The import is all or nothing, and importing the same table again appends nothing. The log's model remembers which
    column plays which part, so a later import needs no options.

    Parameters
    ----------
    log : str, path or Engine
        A file, a ``postgresql://`` URL or an open engine. A log that does not exist yet is created.
    source : str, path, iterable of mappings or frame
        A file (CSV, TSV, a workbook, JSON Lines, Parquet, ARFF or XES, perhaps gzipped), rows that map column names to
        values, or a frame of pandas, polars or Arrow.
    dry_run : bool, default False
        Work out the summary, but write nothing.
    progress : callable, optional
        Called now and then as ``progress(stage, share)``. `share` is how much of the stage is done, from 0 to 1, or
        None if that is not known.
    **options
        The options of ``trisect import``, with ``_`` for ``-``. Most imports need only these:

        - ``id``: the column of case ids. Without it the cases are 1, 2, … by row.
        - ``outcome``: the column of outcomes. A blank cell means pending.
        - ``target``: the outcome to decide on, or a list of them. Without it every outcome is a target.
        - ``attributes``: the columns to record. Without it every suitable column is recorded.
        - ``use``: those of them to compare cases on. Without it, all that are not protected.
        - ``protect``: those to record only for comparing groups. New columns with names such as sex or race are
          protected too, unless ``use`` names them.
        - ``time``: the column that dates each row. An id may then be on several rows.
        - ``decide_at``: the age, such as ``"2h"``, at which dated cases are decided.
        - ``losses`` or ``thresholds``: the first reviewer's.

    Returns
    -------
    ImportSummary
        What was appended, what became of each column, and the regions afterwards.

    Raises
    ------
    InvalidInput
        If an argument, an option or the table cannot be accepted. The message names up to ten faulty rows.
    Conflict
        If another writer changed the log's model while the table was being read.
    LogError
        If the log cannot be created, opened or written.

    Notes
    -----
    An exception raised by `progress`, or by a generator of rows, reaches the caller unchanged, and nothing is written.

    Examples
    --------
    >>> import trisect
    >>> engine = trisect.create(":memory:", {"targets": ["defaulted"]})
    >>> rows = [
    ...     {"loan": "L1", "income": "low", "result": "defaulted"},
    ...     {"loan": "L2", "income": "high", "result": "repaid"},
    ...     {"loan": "L3", "income": "low", "result": None},
    ... ]
    >>> summary = trisect.import_table(engine, rows, id="loan", outcome="result")
    >>> summary.rows, summary.opened
    (3, 3)
    >>> trisect.import_table(engine, rows).appended
    0
    """
    report = reporter(progress)
    checked_options = _parse_options(dict(options))
    with _opened_if_it_exists(log) as destination:
        model_file = read_model_file(checked_options.model)
        return run_import(destination, source, checked_options, model_file=model_file, report=report, dry_run=dry_run)


def _parse_options(options: dict[str, Any]) -> ImportOptions:
    model_path = options.get("model")
    if isinstance(model_path, os.PathLike):
        options = options | {"model": os.fspath(model_path)}
    return ImportOptions.parse(options)


@contextmanager
def _opened_if_it_exists(log: Location | Engine) -> Iterator[Store | Location]:
    """The log's store or, if there is no log yet, the location at which to create one."""
    if isinstance(log, Engine):
        yield log._store
    elif not isinstance(log, str | os.PathLike):
        raise InvalidInput(f"log: {quoted(log)} will not do. Give a path, a postgresql:// URL or an open engine.")
    elif exists(log):
        with closing(Store.open(log)) as store:
            yield store
    else:
        yield log
