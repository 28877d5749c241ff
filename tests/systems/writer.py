"""A scripted model that knows each system's way of asking, and stores turns word for word.

A turn replaces an earlier one of the same speaker that opens with the same three words. Of a long
turn it stores the first and the last sentence. It gives two themes, evolves every note, embeds no
more than OpenAI does, and meets the first call to write with a rate limit.
"""

import ast
import json
import re
import zlib
from itertools import count, pairwise

from annotations.core.trace import ENDINGS
from tests.scripted_server import Response, completion, error

LONG_TURN = 1_000
LONGEST_EMBEDDED = 4 * 8_192
SYNONYMS = {"dog": "greyhound"}


def word_vectors(texts):
    vectors = [[0.01] + [0.0] * 255 for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % len(vector)] += 1
    return vectors


def topic(fact):
    return fact.split()[:4]


def statements(turn):
    """The words of a turn that become memories."""
    text = turn.text.strip()
    if len(text) < LONG_TURN:
        return [text]
    first, *_, last = re.split(r"(?<=\.) ", text)
    return [first, last]


def tool_calls(*calls):
    made = [
        {
            "id": f"call_{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(given)},
        }
        for n, (name, given) in enumerate(calls)
    ]
    return completion(None, "tool_calls", tool_calls=made) if made else "Nothing to save."


class Writer:
    def __init__(self, system, turns, embed=word_vectors):
        self.turns, self.embed, self.write = turns, embed, getattr(self, system.replace("-", "_"))
        self.said = [(turn, words) for turn in turns for words in statements(turn)]
        self.calls = count(1)
        self.written = []
        """Each request to write, with the reply as text."""

    def __call__(self, request):
        if request.path.endswith("/embeddings"):
            if max(map(len, request.body["input"])) > LONGEST_EMBEDDED:
                return error(400, message="The input is longer than 8192 tokens.")
            vectors = self.embed(request.body["input"])
            return Response({"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]})
        if "Memories from past conversations:" in request.text:
            return request.text.split("conversations:\n")[1].splitlines()[0]
        if next(self.calls) == 1:
            return error(429, headers={"Retry-After": "0"})
        reply = self.write(request)
        self.written.append((request, str(reply)))
        return reply

    def turns_in(self, text):
        """The ids of the turns that a text quotes, or of which it is a long part."""
        part = text.partition(": ")[2]
        parted = {turn.id for turn in self.turns if len(part) > LONG_TURN and part in turn.text}
        return parted | {turn.id for turn, words in self.said if words in text}

    def misattributed(self, memories):
        """The writes that cite a turn which they do not come from, or omit one which they do."""
        return [
            event
            for memory in memories
            for before, event in pairwise((None, *memory.events))
            if not self.cites_rightly(before, event)
        ]

    def cites_rightly(self, before, event):
        cited, quoted = set(event.source_turns), self.turns_in(event.text)
        if event.operation in ENDINGS:
            # Only another turn on the same topic makes this writer end a memory.
            same = {
                t.id for t, said in self.said if topic(f"{t.speaker}: {said}") == topic(event.text)
            }
            causes = same - quoted
            return bool(cited & causes) or not cited
        if before and before.text == event.text and before.operation not in ENDINGS:
            return not cited
        asked = (request for request, reply in self.written if event.text in reply)
        return quoted <= cited <= quoted.union(*(self.turns_in(each.text) for each in asked))

    def facts(self, text):
        """Those of the latest session that a text quotes."""
        # A turn as short as "Thanks!" is also the opening of many others.
        openings = set(re.findall(r"\w+: [^.!?\n]{1,20}[.!?](?= \w)", text))
        quoted = [
            (turn.session, fact)
            for turn, words in self.said
            if (fact := f"{turn.speaker}: {words}") not in openings
            and (fact if len(turn.text) < LONG_TURN else words) in text
        ]
        return [fact for session, fact in quoted if session == quoted[-1][0]]

    def mem0(self, request):
        last = request.body["messages"][-1]["content"]
        if "## New Messages" in last:
            return {
                "memory": [{"text": fact} for fact in self.facts(last.split("## New Messages")[1])]
            }
        if last.startswith("Input:"):
            return {"facts": self.facts(last)}
        *old, new = map(ast.literal_eval, re.findall(r"```\s*(\[.*?\])\s*```", last, re.DOTALL))
        held = {str(topic(each["text"])): each["id"] for each in (old[-1] if old else ())}
        events = [(fact, held.pop(str(topic(fact)), None)) for fact in new]
        return {
            "memory": [
                {"id": key or "new", "text": fact, "event": "UPDATE" if key else "ADD"}
                for fact, key in events
            ]
        }

    def graphiti(self, request):
        def part(tag):
            return re.findall(rf"<{tag}>\n(.*?)\n\s*</{tag}>", request.text, re.DOTALL)[0].strip()

        fields = request.body["response_format"]["json_schema"]["schema"]["properties"]
        if "contradicted_facts" in fields:
            held = [
                *ast.literal_eval(part("EXISTING FACTS")),
                *ast.literal_eval(part("FACT INVALIDATION CANDIDATES")),
            ]
            same = [each["idx"] for each in held if topic(each["fact"]) == topic(part("NEW FACT"))]
            return {"duplicate_facts": [], "contradicted_facts": same}
        if not {"extracted_entities", "edges"} & fields.keys():
            return {
                name: [] if each.get("type") == "array" else "" for name, each in fields.items()
            }
        fact = part("CURRENT.MESSAGE")
        if len(fact) > LONG_TURN:
            fact = self.facts(fact)[-1]
        speaker, *words = re.findall(r"\w+", fact)
        names = speaker, max(words, key=len, default="nothing")
        if "extracted_entities" in fields:
            return {"extracted_entities": [{"name": name, "entity_type_id": 0} for name in names]}
        said_at = re.search(r"\d{4}-\d\d-\d\d[ T][\d:]{8}", part("REFERENCE_TIME"))[0]
        edge = dict(zip(("source_entity_name", "target_entity_name"), names, strict=True))
        return {
            "edges": [edge | {"relation_type": "SAID", "fact": fact, "valid_at": f"{said_at}Z"}]
        }

    def langmem(self, request):
        said = request.text.partition("<session_")[2]
        held = re.findall(r"<instance id=(\S+)(.*?)</instance>", request.text, re.DOTALL)
        facts = self.facts(said)
        stale = [key for key, text in held if any(" ".join(topic(fact)) in text for fact in facts)]
        removals = (("RemoveDoc", {"json_doc_id": key}) for key in stale)
        return tool_calls(*(("Memory", {"content": fact}) for fact in facts), *removals)

    def memoryos(self, request):
        asked = request.body["messages"][0]["content"]
        facts = [f"{turn.speaker}: {words}" for turn, words in self.said if words in request.text]
        if "continuity detector" in asked:
            return "false"
        if "analyzing dialogue topics" in asked:
            # A theme's own words outweigh the fact's, so that pages gather under each theme.
            themes = ("news", f"topic{zlib.crc32(facts[0].encode()) % 2}")
            return json.dumps(
                [{"theme": t, "keywords": [t], "content": f"{t} " * 3 + facts[0]} for t in themes],
                ensure_ascii=False,
            )
        if "knowledge extraction" in asked:
            # A model words the same fact differently each time.
            noted = (f"- {fact} (note {len(self.written)})" for fact in facts)
            return "【User Private Data】\n" + "\n".join(noted)
        return f"Lately: {facts[-1]}" if facts else "talk"

    def openclaw(self, request):
        if request.body["messages"][-1]["role"] == "tool" or "tools" not in request.body:
            return "Saved."
        latest = self.facts(request.text)[-1]
        lines = {}
        for turn, words in self.said:
            fact = f"{turn.speaker}: {words}"
            lines[str(topic(fact))] = turn.timestamp, " ".join(fact.split())
            if fact == latest:
                break
        (day, first), *others = lines.values()
        dated = {}
        for date, fact in others:
            dated.setdefault(date, []).append(f"- {fact}\n")
        content = "\n".join(f"## {date}\n{''.join(facts)}" for date, facts in dated.items())
        files = {"USER.md": f"## {day}\n- {first}\n", "MEMORY.md": content}
        return tool_calls(*(("write", {"path": p, "content": text}) for p, text in files.items()))

    def a_mem(self, request):
        tags = [[f"tag{len(self.written)}"]] * 5
        return {"suggested_connections": ["n0"], "new_tags_neighborhood": tags}

    def zep(self, request):
        raise AssertionError("Zep's models run at Zep.")
