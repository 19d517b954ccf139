"""A plain table, with the same analyses as a log."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from trisect.engine.analysis.questions import Analyses, Number
from trisect.engine.analysis.requests import Holding
from trisect.engine.importing.options import ImportOptions
from trisect.engine.importing.run import prepared
from trisect.engine.scenario.script import read_model_file
from trisect.engine.write.store import drafting
from trisect.events.errors import InvalidInput
from trisect.events.log.database import MEMORY
from trisect.events.model import Configured, ModelFields

if TYPE_CHECKING:
    from trisect.engine.analysis.sample import Sample
    from trisect.engine.analysis.trials import Trials


class Table(Analyses):
    """Cases with their outcomes, and no log.

    `outcome` names a column of a file, rows or a frame, which is then read as an import reads it. Or it gives the
    outcomes themselves, beside an array or a frame of attributes. The options are an import's, and `costs` prices
    finding out each attribute.
    """

    def __init__(self, data: Any, outcome: Any, *, costs: Mapping[str, Number] | None = None, **options: Any) -> None:
        from trisect.engine.analysis.arrays import sample_from_arrays

        priced = {name: {"cost": cost} for name, cost in (costs or {}).items()}
        if isinstance(outcome, str):
            self._sample = _imported(data, ImportOptions.parse(options | {"outcome": outcome}), priced)
        else:
            self._sample = sample_from_arrays(data, outcome, ImportOptions.parse(options), priced)

    def _evidence(self, holding: Holding) -> AbstractContextManager[tuple["Sample", "Trials"]]:
        from trisect.engine.analysis.trials import Folds

        if holding.method == "opening":
            raise InvalidInput("a table has no openings to go by. Use folds, or import it into a log with its dates.")
        return nullcontext((self._sample, Folds(self._sample, holding.folds)))


def _imported(source: Any, options: ImportOptions, priced: dict[str, Any]) -> "Sample":
    from trisect.engine.analysis.sample import sample_of

    if options.time:
        raise InvalidInput("time: a table has no history, so its folds would see the future. Import it into a log.")
    model_file = read_model_file(options.model)
    with prepared(source, options, ModelFields(), model_file) as ready, drafting(MEMORY, ready.model) as store:
        with store.writing() as writer:
            ready.write(writer)
            for name in priced:
                ready.model.attribute(name)
            writer.submit(Configured.parse({"attributes": priced}))
        with store.reading() as snapshot:
            return sample_of(snapshot)
