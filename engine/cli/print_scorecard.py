"""Printing a scorecard, for a person to add up or for a spreadsheet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from trisect.engine.cli.data_output import value_cell, write_csv
from trisect.engine.cli.terminal import list_item, notices, paragraph, say, show_each, show_table
from trisect.engine.present.display_text import RegionLabels, default_meanings, signed, state_in_words
from trisect.engine.read.cutoffs import PointCutoffs
from trisect.engine.read.explanation_text import cutoffs_in_words
from trisect.engine.read.scorecard import Scorecard, ScoreTerm
from trisect.events.clock import spell_moment
from trisect.events.errors import counted
from trisect.events.wording import chance

_CSV_HEADER = ("target", "kind", "condition", "points", "attribute", "value", "second_attribute", "second_value")


def show_scorecards(cards: Sequence[Scorecard]) -> None:
    """Each target's card, then their notices."""
    show_each(cards, _show_scorecard)
    notices(text for card in cards for text in card.notices)


def _show_scorecard(card: Scorecard) -> None:
    title = f"Scorecard for {card.target_label}, {state_in_words(card.position, card.restated)}"
    if card.standing_down:
        title += ": standing down"
    say(title, bold=True)
    paragraph(
        f"Fitted at position {card.fit_position}, on {spell_moment(card.fit_at)}, "
        f"from {counted(card.precedents, 'precedent')}, {card.members:,} with that outcome.",
        "  ",
    )
    paragraph("Add up the lines that a case meets. At 0 the odds are even, and each point adds 5% to them.", "  ")
    _show_cutoffs(card)
    _show_terms(card.terms)


def _show_cutoffs(card: Scorecard) -> None:
    say()
    for assessed in card.assessments:
        probability = chance(assessed.probability)
        list_item(f"  For {assessed.condition}: no points count, since p = {probability} was assessed.", "    ")
    if card.standing_down:
        say("  Cases are deferred for now, whatever their points. Once it resumes:")
    for exception in card.exceptions:
        _show_cutoff_line(f"For {exception.condition}", exception, card.labels)
    if card.exceptions:
        _show_cutoff_line("Otherwise", card.cutoffs, card.labels)
        say("  The first of these lines that a case meets applies.")
    else:
        _show_cutoff_line("Cut-offs", card.cutoffs, card.labels)
    for meaning in default_meanings(card.labels):
        say(f"  {meaning}")


def _show_cutoff_line(scope: str, cutoffs: PointCutoffs, labels: RegionLabels) -> None:
    list_item(f"  {scope}: {cutoffs_in_words(cutoffs, labels)}.", hanging="    ")


def _show_terms(terms: Sequence[ScoreTerm]) -> None:
    """Lines that would only say 0 are left out, unless they are needed to read the others."""
    rows = []
    idle = []
    for attributes, grouped in groupby(terms, key=lambda term: term.attributes):
        group = list(grouped)
        if len(attributes) == 1 and not any(term.points for term in group):
            idle.append(attributes[0])
        else:
            rows += [(signed(term.points), term.condition) for term in group if _is_worth_a_line(term)]
    show_table(("#points", "for"), rows)
    say()
    say("  A missing value, or any other value, gets 0 points unless it has a line.")
    if idle:
        paragraph(f"No points for {', '.join(idle)}.", "  ")


def _is_worth_a_line(term: ScoreTerm) -> bool:
    is_catch_all = term.kind == "other" or None in term.when.values()
    return term.points != 0 or not is_catch_all


def scorecards_csv(cards: Iterable[Scorecard]) -> None:
    """For each target: a row for each term, then one for each cut-off and each assessment."""
    records = []
    for card in cards:
        for cells in _card_cells(card):
            record = [card.target, *cells]
            records.append(record + [None] * (len(_CSV_HEADER) - len(record)))
    write_csv(_CSV_HEADER, records)


def _card_cells(card: Scorecard) -> Iterator[list[object]]:
    yield from map(_term_cells, card.terms)
    if card.standing_down:
        yield ["standing_down"]
    for assessed in card.assessments:
        yield ["assessed", assessed.condition, None, None, assessed.probability]
    for cutoffs in (*card.exceptions, card.cutoffs):
        for attribute in cutoffs.per:
            yield ["cutoffs_per", cutoffs.condition, None, attribute]
        if cutoffs.always:
            yield [f"always_{cutoffs.always}", cutoffs.condition]
        if cutoffs.accept_from is not None:
            yield ["accept_from", cutoffs.condition, cutoffs.accept_from]
        if cutoffs.reject_up_to is not None:
            yield ["reject_up_to", cutoffs.condition, cutoffs.reject_up_to]


def _term_cells(term: ScoreTerm) -> list[object]:
    cells: list[object] = [term.kind, term.condition, term.points]
    for attribute in term.attributes:
        cells += [attribute, value_cell(term.when.get(attribute))]
    return cells
