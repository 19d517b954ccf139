"""A sample of evidence, in the form that each kind of reduct search needs."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from trisect.engine.analysis.alpha import AlphaRegion
from trisect.engine.analysis.packing import Packed, Subset, blocks, members
from trisect.engine.analysis.pawlak import Region
from trisect.engine.analysis.regrets import Costs
from trisect.engine.analysis.sample import Numbers, Sample
from trisect.events.errors import InvalidInput, listed


@dataclass
class ReductProblem:
    """A sample, packed when first needed. Wherever a method takes a target, None stands for all outcomes together."""

    sample: Sample

    @cached_property
    def rows(self) -> Packed:
        """One row for each case, with room in its keys for the label of any outcome."""
        room = self._outcome_kinds.bit_length()
        return Packed.of(self.sample.columns, rows=len(self.sample.outcomes), room=room)

    @cached_property
    def _blocks(self) -> tuple[Packed, Numbers]:
        return blocks(self.rows, self.sample.outcomes, self._outcome_kinds)

    @property
    def _outcome_kinds(self) -> int:
        """One for each target, and one for outside."""
        return len(self.sample.rulebook.places) + 1

    @cached_property
    def _attributes(self) -> list[str]:
        return self.sample.attributes

    def names(self, subset: Subset) -> tuple[str, ...]:
        """The names of a subset's attributes, in the model's order."""
        return tuple(self._attributes[place] for place in members(subset))

    def targets(self, target: str | None) -> list[str]:
        """The targets that a reduct for `target` has to serve."""
        if target is None:
            return list(self.sample.rulebook.places)
        return [target]

    def pawlak_region(self, target: str | None) -> Region:
        """The positive region, or a target's lower approximation."""
        return Region.of(self.rows, self.sample.outcomes, self._place(target))

    def alpha_region(self, target: str | None, alpha: Fraction) -> AlphaRegion:
        """The α-positive region."""
        rows, counts = self._blocks
        return AlphaRegion(rows=rows, counts=counts, alpha=alpha, target=self._place(target))

    def costs(self, target: str | None, preserve: bool = False) -> Costs:
        """The costs under the panel's losses. Raises `InvalidInput` if a target has no losses."""
        rulebook = self.sample.rulebook
        losses_by_place = {}
        lacking = []
        for name in self.targets(target):
            losses = self.sample.losses(name)
            if losses is None:
                lacking.append(name)
            else:
                losses_by_place[rulebook.places[name]] = losses
        if lacking:
            raise InvalidInput(
                f"a cost reduct needs losses, and no reviewer has any for {listed(lacking)}. "
                "Give a reviewer losses, or ask for the kind pawlak or alpha."
            )

        rows, counts = self._blocks
        prices = [attribute.cost for attribute in rulebook.model.attributes.values()]
        return Costs.of(rows=rows, counts=counts, losses=losses_by_place, prices=prices, preserve=preserve)

    def _place(self, target: str | None) -> int | None:
        if target is None:
            return None
        return self.sample.rulebook.places[target]
