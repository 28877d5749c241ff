"""Valid traces that are large in one way each, and a measure of work that no machine changes."""

from cProfile import Profile

from annotations.core.records import CaseRecord


def calls(work):
    with Profile() as profile:
        work()
    return sum(entry.callcount for entry in profile.getstats())


def case(name, chains, *, response="I don't know.", hits=None, turns=1):
    memories = [
        {
            "id": f"m{n}",
            "events": [
                {"operation": "update" if k else "add", "text": text, "source_turns": sources}
                for k, text in enumerate(texts)
                for sources in [[] if k else [f"t{n % turns}"]]
            ],
        }
        for n, texts in enumerate(chains)
    ]
    trace = {
        "evidence": [
            {"id": f"t{n}", "speaker": "Ines", "text": f"I bought item {n + 7} today."}
            for n in range(turns)
        ],
        "memories": memories,
        "retrieved": [{"text": text} for text in hits or [chains[0][-1]]],
    }
    asked = {"question": "What did Ines buy?", "reference_answer": "item 7"}
    return CaseRecord(id=name, response=response, trace=trace, **asked)


def rewritten_list(size=700):
    lists = [", ".join(f"{shelf}{n}" for n in range(size)) for shelf in "ab"]
    return case("rewritten-list", [lists])


def looping_response(size=40_000):
    response = "Ines bought the item and " * size
    return case("looping-response", [["Ines bought item 7"]], response=response)


def growing_notes(size=300):
    notes = [f"- On day {n} Ines bought item {n} at the market" for n in range(size)]
    return case("growing-notes", [["\n".join(notes[: n + 1]) for n in range(size)]])


def crowded_store(size=400):
    texts = [f"Ines sold item {n} on day {n}" for n in range(size)]
    return case("crowded-store", [[text] for text in texts], hits=texts, turns=size)


LARGE = (rewritten_list, looping_response, growing_notes, crowded_store)
