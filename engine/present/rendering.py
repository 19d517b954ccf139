"""Templates, and the colours that pages and plots share."""

from base64 import b64encode
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from trisect.engine.present.text import WHY, plain, share
from trisect.events.clock import spell_moment
from trisect.events.errors import counted
from trisect.events.wording import chance, figure, percent

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {"accept": "#0072B2", "defer": "#F0C75E", "reject": "#B5497F"}
INK, FAINT = "#1c2430", "#66707d"
_LONGEST = 300


def clipped(text: str, longest: int = _LONGEST) -> str:
    """Users' text, safe for XML and of bounded length."""
    return plain(text if len(text) <= longest else text[: longest - 1] + "…")


def _shown(value: object) -> object:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def image(svg: str) -> str:
    """As the source of an image, a picture can run nothing and cannot clash with the page's ids."""
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("trisect.engine.present"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"COLOURS": COLOURS, "WHY": WHY, "share": share, "counted": counted}
    environment.filters |= {"chance": chance, "figure": figure, "percent": percent}
    environment.filters |= {"n": "{:,}".format, "moment": spell_moment, "clip": clipped, "image": image}
    environment.filters["prefixed"] = lambda text, prefix: prefix + text
    return environment
