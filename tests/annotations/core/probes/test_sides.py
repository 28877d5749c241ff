from annotations.core.probes.sides import Trait, sides_of, traits_of
from tests.builders import probe, probe_trace, record

BOTH = {"source_turns": ["user", "assistant"]}


def kept(*sides, **changes):
    found = sides_of(probe(trace=probe_trace(*sides, **changes)).trace)
    return len(found.user.kept), len(found.assistant.kept), len(found.unattributed)


def test_a_memory_belongs_to_a_side_only_where_the_trace_says_so():
    assert kept("user", "assistant") == (1, 1, 0)
    assert kept("user", **BOTH) == (0, 0, 1)
    assert kept("user", source_turns=[]) == (0, 0, 1)
    assert kept("user", **BOTH, attributes={"attributed_to": "assistant"}) == (0, 1, 0)


def test_only_a_probe_with_a_trace_has_signs():
    signs = traits_of(probe(trace=probe_trace("user", valid_to="3 May")))
    assert (
        signs
        == Trait.MEMORIES | Trait.LINKED | Trait.ATTRIBUTED | Trait.WITHDRAWN | Trait.RETRIEVED
    )
    assert not traits_of(probe())
    assert not traits_of(record())
