"""A fault in a template is Trisect's own, and must not send the user to mend a sound log."""

import pytest
from support import REVIEWER, given, opened

import trisect
from trisect.engine.present import rendering


@pytest.mark.parametrize("case", [None, "A"])
def test_it_is_not_reported_as_damage(case, monkeypatch):
    monkeypatch.setitem(rendering._environment().globals, "counted", lambda *_: 1 / 0)
    engine = given(REVIEWER, opened("A", colour="red"))
    with pytest.raises(trisect.TrisectError, match=r"template \w+\.html .*ZeroDivisionError.*not in the log") as raised:
        engine.report(case=case)
    assert raised.value.code == "failed"
