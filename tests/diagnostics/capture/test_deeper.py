"""Hits below the cut-off are recorded, and change nothing that the model sees."""

from collections import Counter

import pytest

from annotations.recorder import Hit
from tests.diagnostics.capture.inputs import locomo, saved

GREYHOUND, KAYAK, PORTO = "I adopted a greyhound.", "Mine!", "We moved to Porto."


class InOrder:
    name = version = retrieval = "1"

    def __init__(self, context):
        self.context, self.notes = context, []

    def ingest(self, turns):
        for turn in turns:
            self.notes.append(Hit(text=turn.text, memory_id=turn.id))
            self.context.log.add(turn.id, turn.text)

    def search(self, question):
        return self.notes[: self.context.top_k]

    def close(self):
        pass


class CountsVisits(InOrder):
    """What has been found comes last the next time."""

    def __init__(self, context):
        super().__init__(context)
        self.visits = Counter()

    def search(self, question):
        hits = sorted(self.notes, key=lambda hit: self.visits[hit])[: self.context.top_k]
        self.visits.update(hits)
        return hits


class AsksAModel(InOrder):
    def search(self, question):
        self.context.models.chat([{"role": "user", "content": "Summarise the question."}])
        return super().search(question)


class Billed(InOrder):
    own_bill = "Each search costs a cent."


class Declines(InOrder):
    searches_deeper = False


class Limited(InOrder):
    def search(self, question):
        assert self.context.top_k < 10
        return super().search(question)


@pytest.fixture
def traces(captures, tmp_path):
    def capture(system):
        dataset = saved(tmp_path / "locomo.json", locomo("conv-1"), locomo("conv-2"))
        captures.run(dataset, "--system", f"{__name__}:{system}", "--top-k", 1, "--concurrency", 1)
        [name] = captures.folder.glob("*.jsonl")
        return [case.trace for case in captures.cases(name.stem)]

    return capture


def ranked(hits):
    return [(hit.rank, hit.text) for hit in hits or ()]


def test_they_are_kept_apart_and_never_reach_the_model(traces, captures):
    found = traces("InOrder")

    assert [ranked(each.retrieved) for each in found] == [[(1, GREYHOUND)]] * 6
    assert [ranked(each.below_cutoff) for each in found] == [[(2, KAYAK), (3, PORTO)]] * 6
    assert not any(PORTO in request.text for request in captures.sent("answer"))
    assert PORTO not in found[0].entries().values()


def test_a_system_that_counts_visits_gives_the_model_what_it_would_have_given(traces):
    found = traces("CountsVisits")[:3]

    assert [each.retrieved[0].text for each in found] == [GREYHOUND, KAYAK, PORTO]
    assert [each.below_cutoff for each in found[1:]] == [None, None]


@pytest.mark.parametrize("system", ["AsksAModel", "Billed", "Declines", "Limited"])
def test_a_search_that_costs_declines_or_fails_leaves_the_cases_as_they_were(traces, system):
    found = traces(system)

    assert [(len(each.retrieved), each.below_cutoff) for each in found] == [(1, None)] * 6
