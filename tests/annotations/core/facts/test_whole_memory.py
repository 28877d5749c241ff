from annotations.core.facts.whole_memory import WholeMemory
from tests.builders import record


def test_a_year_finds_the_memory_that_says_last_year():
    event = {"operation": "add", "text": "Ann painted it last year", "timestamp": "8 May 2023"}
    memory = WholeMemory([record("q", trace={"memories": [{"id": "m", "events": [event]}]})])
    assert [len(memory.search(query)) for query in ("2022", "2021")] == [1, 0]
