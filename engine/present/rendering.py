"""Templates, and the colours that pages and plots share."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from trisect.engine.present.display_text import REASONS, default_meanings, plain, points_cell, share, signed
from trisect.events.clock import spell_moment
from trisect.events.errors import counted
from trisect.events.wording import chance, figure, percent

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {"accept": "#0072B2", "defer": "#F0C75E", "reject": "#B5497F"}
INK = "#1c2430"
FAINT = "#66707d"
_LONGEST = 300


def clipped(text: str, longest: int = _LONGEST) -> str:
    """Users' text, safe for XML and of bounded length."""
    if len(text) > longest:
        text = text[: longest - 1] + "…"
    return plain(text)


def render(template: str, **context: object) -> str:
    """Fill in a file of the templates folder. Every string is escaped, unless it is `Markup`."""
    return _environment().get_template(template).render(context)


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
    environment.globals.update(
        COLOURS=COLOURS, REASONS=REASONS, share=share, counted=counted, default_meanings=default_meanings
    )
    environment.filters.update(
        chance=chance,
        clip=clipped,
        figure=figure,
        image=_image_source,
        moment=spell_moment,
        percent=percent,
        points=points_cell,
        signed=signed,
        prefixed=_prefixed,
        thousands="{:,}".format,
    )
    return environment


def _without_control_codes(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value)
    return value


def _image_source(svg: str) -> str:
    """As the source of an image, a picture can run nothing and cannot clash with the page's ids."""
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def _prefixed(text: str, prefix: str) -> str:
    return prefix + text
