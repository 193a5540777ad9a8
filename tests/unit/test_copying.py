import dataclasses

import pytest

from app.intake.plan import Plan
from projections.case import Case
from projections.conversation import Conversation
from projections.copying import replace
from projections.session import Session


@pytest.mark.parametrize(
    "state",
    [Session(), Conversation(1), Case(), Plan(None, None, None)],
    ids=lambda state: type(state).__name__,
)
def test_a_copy_equals_the_standard_one_and_is_as_frozen(state):
    before = dataclasses.asdict(state)
    for name in before:
        copy = replace(state, **{name: "changed"})
        assert copy == dataclasses.replace(state, **{name: "changed"})
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(copy, name, "again")
    assert dataclasses.asdict(state) == before
    assert not hasattr(state, "__post_init__")
