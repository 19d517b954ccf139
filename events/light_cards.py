"""Stand-ins for the cards of `cards`, with just what adds up to a total. They are read in a twentieth of the time."""

import msgspec


class LightPoints(msgspec.Struct, gc=False):
    """As `AttributePoints`. The cuts are as they are stored."""

    values: dict[str, int] = {}
    other: int = 0
    cuts: tuple[str, ...] = ()
    bins: tuple[int, ...] = ()
    missing: int = 0


class LightRange(msgspec.Struct, frozen=True, gc=False):
    """As `Range`, with its bounds as they are stored."""

    at_least: str | None = None
    below: str | None = None


class LightPair(msgspec.Struct, gc=False):
    """As `PairPoints`."""

    when: dict[str, LightRange | str | None]
    points: int


class LightCard(msgspec.Struct, gc=False):
    """As `Card`."""

    base: int
    attributes: dict[str, LightPoints]
    pairs: tuple[LightPair, ...] = ()
    standing_down: object = None


class _Fit(msgspec.Struct, gc=False):
    scorecards: dict[str, msgspec.Raw] | None = None


_decode_fit = msgspec.json.Decoder(_Fit).decode
_decode_card = msgspec.json.Decoder(LightCard).decode


def card_in(body: str, target: str) -> LightCard | None:
    """One target's card in the body of a `fitted` event, if it has one. Raises `ValueError` if it has another shape."""
    try:
        cards = _decode_fit(body).scorecards
        if not cards or target not in cards:
            return None
        return _decode_card(cards[target])
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
