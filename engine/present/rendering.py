"""Templates, and the colours that pages and pictures share."""

from datetime import datetime, timedelta
from fractions import Fraction
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, TemplateError
from markupsafe import Markup

from trisect.engine.present.display_text import plain, points_cell, share, signed
from trisect.engine.write.damage import SYMPTOMS
from trisect.events.clock import spell_duration, spell_moment
from trisect.events.conditions import describe
from trisect.events.errors import TrisectError, counted
from trisect.events.numbers import spell
from trisect.events.wording import figure, join, percent

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {"accept": "#0072B2", "defer": "#F0C75E", "reject": "#B5497F"}
_LONGEST = 300


def clipped(text: str, longest: int = _LONGEST) -> str:
    """Users' text, safe for XML and of bounded length."""
    if len(text) > longest:
        text = text[: longest - 1] + "…"
    return plain(text)


def probability(chance: Fraction | None) -> str:
    """A percentage that is as exact as the terminal's four places. Only none and all are shown as 0% and 100%.

    >>> probability(Fraction(2, 13)), probability(Fraction(3, 5)), probability(Fraction(1, 10**6))
    ('15.38%', '60%', '<0.01%')
    """
    if chance is None:
        return "none"
    rounded = round(chance, 4)
    if rounded == 0 < chance:
        return "<0.01%"
    if rounded == 1 > chance:
        return ">99.99%"
    return f"{spell(100 * rounded)}%"


def render(template: str, **context: object) -> str:
    """Fill in a file of the templates folder. Every string is escaped, unless it is `Markup`."""
    try:
        return _environment().get_template(template).render(context)
    except TrisectError:
        raise
    except (TemplateError, *SYMPTOMS) as error:  # A symptom would otherwise be taken for damage to the log.
        raise TrisectError(
            f"the template {template} could not be filled in ({type(error).__name__}). "
            "That is a fault in Trisect, not in the log: please report it."
        ) from error


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("trisect.engine.present"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_codes,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.globals.update(COLOURS=COLOURS, share=share, counted=counted)
    environment.filters.update(
        clip=clipped,
        condition=describe,
        duration=_duration,
        figure=figure,
        listed=join,
        minute=_minute,
        moment=spell_moment,
        percent=percent,
        points=points_cell,
        probability=probability,
        share_of=_share_of,
        signed=signed,
        thousands="{:,}".format,
    )
    return environment


def _without_control_codes(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value)
    return value


def _share_of(part: Fraction | float, whole: Fraction | float) -> str:
    """A length for a style sheet. The numbers may be too large for floats, though their quotient is not."""
    if not whole:
        return "0%"
    return f"{float(100 * part / whole):.2f}%"


def _minute(when: datetime) -> str:
    return spell_moment(when.replace(second=0, microsecond=0)).removesuffix(":00")


def _duration(length: timedelta) -> str:
    if length.seconds:
        return spell_duration(length)
    return counted(length.days, "day")
