"""Creating, opening and dropping logs, appending to them and looking after them. The questions are in `view`."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO, Any, Self

from trisect.engine import arguments
from trisect.engine.custody import exports
from trisect.engine.custody.erasure import Erasure, ErasureRequest, erase
from trisect.engine.custody.verification import Verification, verify
from trisect.engine.files.output import write_file
from trisect.engine.view import View
from trisect.engine.write.configuring import Configuration, configure
from trisect.engine.write.receipts import Receipt, append
from trisect.engine.write.store import Store, drafting
from trisect.events.base import Event
from trisect.events.errors import LogError, located
from trisect.events.log.database import MEMORY
from trisect.events.log.locations import Location, drop_log
from trisect.events.model import Model
from trisect.events.values import Id


class Engine(View):
    """A log, open for appends and for all the questions of a `View`.

    Get one from `create`, `connect` or `restore`. Close it, or use it in a `with` block. Threads may share it, and it
    sees what other processes append.

    Examples
    --------
    >>> import trisect
    >>> with trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}}}) as engine:
    ...     receipt = engine.append({"type": "opened", "case": "C1", "values": {"kind": "theft"}})
    ...     engine.decide("C1").decision
    'defer'
    """

    @property
    def name(self) -> str:
        """Where the log is, with no password."""
        return self._store.name

    # Writing

    def append(
        self,
        *events: Event | Mapping[str, Any],
        expected: Mapping[Any, int] | None = None,
        expected_position: int | None = None,
    ) -> Receipt:
        """Record events, all of them or none. They are on disk when this returns.

        Parameters
        ----------
        *events : Event or mapping
            Instances of the classes in `trisect.events`, or mappings with a `type`. An event whose `key` is already in
            the log is skipped.
        expected : mapping of str to int, optional
            Append only if each of these cases still has this `version`, as its verdict gave it; 0 for one that must
            not be open. Only an event that names a case changes its version.
        expected_position : int, optional
            Append only if the log still ends at this position. Keys are checked first, so retrying an append that had
            succeeded is no conflict, here or with `expected`.

        Returns
        -------
        Receipt
            The log's new `position` and `head`, the `steps` that were recorded, and the `changes` of decision. If the
            log has every event's key already, it is the receipt that they got then, but with them counted as `skipped`.

        Raises
        ------
        InvalidInput
            If an event is malformed, or does not fit the log. The message gives its number in the call.
        Conflict
            If a case is not at its `expected` version, the log is not at `expected_position`, or a key
            belongs to another event.
        LogError
            If the log is read-only, or cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> receipt = engine.append({"type": "migrated_out", "case": "C1"}, expected_position=receipt.position)
        >>> receipt.position, [(change.reason, change.after) for change in receipt.changes]
        (5, [('own', 'reject'), ('peer', 'reject')])
        """
        if expected_position is not None:
            expected_position = arguments.whole_number(expected_position, "expected_position", least=0)
        placed_events = arguments.callers_events(events)
        versions = arguments.case_versions(expected)
        return append(self._store, placed_events, expected_position, versions, original_if_retried=True)

    def configure(
        self, model: Model | Mapping[str, Any], *, dry_run: bool = False, by: Id | None = None
    ) -> Configuration:
        """Bring the log to a model, and say which decisions move. If it has that model already, nothing is recorded.

        Parameters
        ----------
        model : Model or mapping
            The whole model, as `create` takes it. A field that is left out gets its default, and an attribute or a
            transfer that is left out is removed. Only the layout of imports, and an attribute's protection, stay
            unless they are given. To rename an attribute, give its old name as `formerly`.
        dry_run : bool, default False
            Write nothing, and only say what would move.
        by : str, optional
            Who records the change.

        Returns
        -------
        Configuration
            Whether the model `changed`, the `event` that says how, and the cases that `moved`.

        Raises
        ------
        InvalidInput
            If the model is not valid, lacks one of the log's targets, or does not fit its cases or its panel.
        LogError
            If there is a change to record, and the log is read-only or cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "flood"}},
        ... )
        >>> engine.configure(model).changed
        False
        >>> [(row.case, row.after) for row in engine.configure(model | {"use": []}, dry_run=True).moved]
        [('C2', 'accept')]
        """
        with located("model"):
            wanted = Model.parse(model)
        return configure(self._store, wanted, arguments.optional_name(by, "by"), arguments.flag(dry_run, "dry_run"))

    # Looking after the log

    def verify(self, head: str | None = None, *, events_only: bool = False) -> Verification:
        """Check the events against their hash chain, and the stored projections against a fresh replay.

        Parameters
        ----------
        head : str, optional
            A head from an earlier receipt or verification, which the log must still contain. Only this shows that a
            log was cut short or rewritten with care.
        events_only : bool, default False
            Check only the chain, which is quicker.

        Returns
        -------
        Verification
            `ok`, or else the `problem`. Damage is reported here, and not raised.

        Raises
        ------
        InvalidInput
            If `head` is not 64 hexadecimal digits.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.verify(receipt.head).ok, engine.verify("0" * 64).ok
        (True, False)
        """
        return verify(self._store, head, arguments.flag(events_only, "events_only"))

    def export(self, to: str | os.PathLike[str] | IO[str]) -> None:
        """Write one state of the log as JSON Lines, checking its chain on the way. `restore` reads it back.

        Parameters
        ----------
        to : str, path or text stream
            A file must be named .jsonl or .ndjson. It is written whole or not at all, and readable by its owner only.

        Raises
        ------
        InvalidInput
            If the file has another name, or cannot be written.
        LogError
            If the chain is broken.

        Examples
        --------
        >>> import io, trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}}})
        >>> stream = io.StringIO()
        >>> engine.export(stream)
        >>> stream.getvalue().startswith('{"position":1,"type":"configured"')
        True
        """
        with closing(exports.lines(self._store.source)) as lines:
            if isinstance(to, str | os.PathLike):
                arguments.check_path(to, "to")
                write_file(to, lines, (".jsonl", ".ndjson"))
            else:
                arguments.text_stream(to, "to").writelines(lines)

    def erase(
        self,
        *cases: Id,
        case: Id | tuple[()] = (),
        handlers: Iterable[Id] = (),
        by: Id | None = None,
        keep_evidence: bool = False,
        keep_digest: bool = True,
        dry_run: bool = False,
    ) -> Erasure:
        """Withdraw cases and destroy their ids, notes, keys and the values that were theirs alone, for good.

        What other cases' past decisions rest on is kept under random tokens, and earlier heads still verify. Exports
        and backups that were made before are not reached. The log is rewritten once, however many are named.

        Parameters
        ----------
        *cases : str
            The ids of the cases, which may have been withdrawn, or erased already. With nothing to erase, this only
            finishes a scrub that is owed.
        case : str, optional
            One more id, given by name.
        handlers : list of str, optional
            Names to erase from the `by` of every event.
        by : str, optional
            Who records the erasure.
        keep_evidence : bool, default False
            A case that is evidence stays open under its token, and goes on counting. So no decision moves.
        keep_digest : bool, default True
            Keep a salted digest of each id and key, so that later events and rows that have one are skipped. Whoever
            has the log can test a guessed id against it.
        dry_run : bool, default False
            Write nothing, and only say what would remain.

        Returns
        -------
        Erasure
            The `tokens`, the values `remaining`, and other events' `mentions`. **If `scrub_owed` is true, old copies
            may lie in the log's free space until you erase again.**

        Raises
        ------
        NotFound
            If a case or a handler is unknown. Then nothing is erased.
        InvalidInput
            If a token is given from which no more can be erased.
        LogError
            If the log is read-only, or cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.erase("C1", by="privacy-office").events
        1
        >>> [row.case for row in engine.cases()], engine.verify(receipt.head).ok
        (['C2'], True)
        """
        ids = list(map(arguments.case_id, cases))
        if not isinstance(case, tuple) or case:
            ids.append(arguments.case_id(case))
        request = ErasureRequest(
            cases=ids,
            handlers=arguments.names(handlers, "handlers"),
            by=arguments.optional_name(by, "by"),
            keep_evidence=arguments.flag(keep_evidence, "keep_evidence"),
            keep_digest=arguments.flag(keep_digest, "keep_digest"),
        )
        return erase(self._store, request, arguments.flag(dry_run, "dry_run"))

    def rebuild(self) -> None:
        """Throw the projections away and make them again from the events, which do not change.

        Raises
        ------
        LogError
            If the events themselves are damaged, or the log cannot be written.

        Examples
        --------
        >>> import trisect
        >>> model = {"targets": ["fraud"], "attributes": {"kind": {}}, "estimator": "ratio"}
        >>> engine = trisect.create(":memory:", model)
        >>> receipt = engine.append(
        ...     {"type": "reviewer_joined", "reviewer": "Ann", "thresholds": {"alpha": 0.7, "beta": 0.3}},
        ...     {"type": "opened", "case": "C1", "values": {"kind": "theft"}, "outcome": "fraud"},
        ...     {"type": "opened", "case": "C2", "values": {"kind": "theft"}},
        ... )
        >>> engine.rebuild()
        >>> engine.decide("C2").decision
        'accept'
        """
        self._store.catch_up(from_start=True)

    def close(self) -> None:
        """Let go of the log. Using the engine or its views afterwards raises `LogError`, but receipts stay readable.

        Closing twice does no harm. A log in memory is not closed, and lasts as long as anything refers to it.

        Examples
        --------
        >>> import trisect
        >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}}})
        >>> engine.close()
        """
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def create(location: Location, model: Model | Mapping[str, Any], *, exist_ok: bool = False) -> Engine:
    """Start a new log, with the model as its first event. An existing log is never overwritten.

    Parameters
    ----------
    location : str or path
        A file, a postgresql:// URL, or ":memory:" for a log with no file.
    model : Model or mapping
        The targets, the attributes and the model's other fields.
    exist_ok : bool, default False
        If a log is there already, open it. It keeps the model that it has, even if this one differs: call
        `Engine.configure` to change that. Of several processes that do this at once, one creates the log.

    Returns
    -------
    Engine
        The log, open. A new one has no reviewers yet.

    Raises
    ------
    InvalidInput
        If the model is not valid.
    LogError
        If something is at that location already, other than a log under `exist_ok`, or the log cannot be created there.

    Examples
    --------
    >>> import trisect
    >>> model = {"targets": ["fraud"], "attributes": {"kind": {}, "amount": {"cuts": [500, 2000]}}}
    >>> engine = trisect.create(":memory:", model)
    >>> engine.position, list(engine.model.attributes)
    (1, ['kind', 'amount'])
    """
    arguments.check_path(location, "location")
    with located("model"):
        model = Model.parse(model)
    exist_ok = arguments.flag(exist_ok, "exist_ok")
    try:
        with drafting(location, model) as store:
            pass  # The log takes its place when the draft is left.
    except LogError as error:
        if not exist_ok or error.code != "log_exists":
            raise
    if location == MEMORY:
        return Engine(store)
    return connect(location)


def drop(location: Location, *, missing_ok: bool = False) -> None:
    """Delete a log for good: a file with those that lie beside it, or the tables in PostgreSQL with the `cache`.

    Parameters
    ----------
    location : str or path
        A file, or a postgresql:// URL.
    missing_ok : bool, default False
        Do not complain if there is no log.

    Raises
    ------
    LogError
        If there is no log, what is there is not a log, or an engine still has the file or the cache open.

    Examples
    --------
    >>> import os, tempfile, trisect
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     trisect.create(f"{folder}/claims.db", {"targets": ["fraud"]}).close()
    ...     trisect.drop(f"{folder}/claims.db")
    ...     os.listdir(folder)
    []
    """
    arguments.check_path(location, "location")
    missing_ok = arguments.flag(missing_ok, "missing_ok")
    try:
        drop_log(location)
    except LogError as error:
        if not missing_ok or error.code != "no_log":
            raise


def connect(location: Location, read_only: bool = False) -> Engine:
    """Open an existing log.

    Parameters
    ----------
    location : str or path
        A file, or a postgresql:// URL.
    read_only : bool, default False
        Change nothing in the log. Appending and erasing then raise `LogError`.

    Returns
    -------
    Engine
        The log, open.

    Raises
    ------
    LogError
        If there is no log at that location, it cannot be opened, or a newer release of Trisect wrote it.

    Examples
    --------
    >>> import tempfile, trisect
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     trisect.create(f"{folder}/claims.db", {"targets": ["fraud"], "attributes": {"kind": {}}}).close()
    ...     with trisect.connect(f"{folder}/claims.db", read_only=True) as engine:
    ...         list(engine.model.targets)
    ['fraud']
    """
    arguments.check_path(location, "location")
    return Engine(Store.open(location, arguments.flag(read_only, "read_only")))


def restore(location: Location, export: str | os.PathLike[str]) -> Engine:
    """Make a new log from an export, with the same events and the same head.

    Parameters
    ----------
    location : str or path
        Where the new log goes: a file, a postgresql:// URL, or ":memory:".
    export : str or path
        A file that `Engine.export` wrote. It may have been gzipped since.

    Returns
    -------
    Engine
        The new log, open.

    Raises
    ------
    InvalidInput
        If the export is missing, damaged or cut short. No log is made.
    LogError
        If something is at that location already, or the log cannot be created there.

    Examples
    --------
    >>> import tempfile, trisect
    >>> engine = trisect.create(":memory:", {"targets": ["fraud"], "attributes": {"kind": {}}})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     engine.export(f"{folder}/claims.jsonl")
    ...     restored = trisect.restore(":memory:", f"{folder}/claims.jsonl")
    >>> restored.verify().head == engine.verify().head
    True
    """
    arguments.check_path(location, "location")
    arguments.check_path(export, "export")
    log = exports.restore(location, Path(export))
    if location == MEMORY:
        return Engine(Store(log))
    return connect(location)
