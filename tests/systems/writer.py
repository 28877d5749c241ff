"""A scripted model that knows each system's way of asking, and stores turns word for word.

A turn replaces an earlier one of the same speaker that opens with the same three words.
"""

import ast
import json
import re
import zlib

from tests.scripted_server import Response, completion


def word_vectors(texts):
    vectors = [[0.01] + [0.0] * 255 for _ in texts]
    for vector, text in zip(vectors, texts, strict=True):
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vectors


def topic(fact):
    return fact.split()[:4]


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
        self.turns, self.embed, self.write = turns, embed, getattr(self, system)

    def __call__(self, request):
        if request.path.endswith("/embeddings"):
            vectors = self.embed(request.body["input"])
            return Response({"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]})
        if "Memories from past conversations:" in request.text:
            return request.text.split("conversations:\n")[1].splitlines()[0]
        return self.write(request)

    def facts(self, text):
        """Those of the latest session that a text quotes."""
        # A turn as short as "Thanks!" is also the opening of many others.
        openings = set(re.findall(r"\w+: [^.!?\n]{1,20}[.!?](?= \w)", text))
        said = {turn: f"{turn.speaker}: {turn.text.strip()}" for turn in self.turns}
        quoted = [turn for turn, words in said.items() if words in text and words not in openings]
        return [f"{t.speaker}: {t.text.strip()}" for t in quoted if t.session == quoted[-1].session]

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
        facts = [
            f"{t.speaker}: {t.text.strip()}" for t in self.turns if t.text.strip() in request.text
        ]
        if "continuity detector" in asked:
            return "false"
        if "analyzing dialogue topics" in asked:
            return json.dumps([{"theme": "talk", "keywords": ["talk"], "content": facts[0]}])
        if "knowledge extraction" in asked:
            return "【User Private Data】\n" + "\n".join(f"- {fact}" for fact in facts)
        return f"Lately: {facts[-1]}" if facts else "talk"

    def openclaw(self, request):
        if request.body["messages"][-1]["role"] == "tool" or "tools" not in request.body:
            return "Saved."
        latest = self.facts(request.text)[-1]
        lines = {}
        for turn in self.turns:
            fact = f"{turn.speaker}: {turn.text.strip()}"
            lines[str(topic(fact))] = turn.timestamp, " ".join(fact.split())
            if fact == latest:
                break
        dated = {}
        for date, fact in lines.values():
            dated.setdefault(date, []).append(f"- {fact}\n")
        content = "\n".join(f"## {date}\n{''.join(facts)}" for date, facts in dated.items())
        return tool_calls(("write", {"path": "MEMORY.md", "content": content}))

    def zep(self, request):
        raise AssertionError("Zep's models run at Zep.")
