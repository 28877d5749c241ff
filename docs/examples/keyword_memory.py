"""A memory that needs no model, in three versions."""

import re

from annotations.recorder import Hit

COMMON = {
    "a",
    "and",
    "did",
    "do",
    "does",
    "for",
    "i",
    "in",
    "is",
    "my",
    "of",
    "on",
    "the",
    "to",
    "what",
    "where",
    "which",
    "who",
}


class First:
    """It keeps only what people say about themselves."""

    name = "keywords"
    version = "1"

    def __init__(self, context):
        self.context = context
        self.retrieval = f"top_k={context.top_k}"
        self.notes = []

    def ingest(self, turns):
        for turn in turns:
            if text := self.note(turn):
                self.notes.append(Hit(text=text, memory_id=turn.id, timestamp=turn.timestamp))
                self.context.log.add(turn.id, text)

    def note(self, turn):
        return f"{turn.speaker}: {turn.text}" if re.search(r"\b(I|[Mm]y)\b", turn.text) else ""

    def words(self, text):
        return {word[:4] for word in re.findall(r"\w+", text.lower()) if word not in COMMON}

    def search(self, question):
        asked = self.words(question)
        ranked = sorted(self.notes, key=lambda hit: -len(asked & self.words(hit.text)))
        return ranked[: self.context.top_k]

    def answer(self, question):
        return self.search(question)[0].text

    def close(self):
        self.notes.clear()


class Fixed(First):
    """It keeps every turn."""

    version = "2"

    def note(self, turn):
        return f"{turn.speaker or turn.role}: {turn.text}"


class Broken(Fixed):
    """It saves space by cutting every note short."""

    version = "3"

    def note(self, turn):
        return super().note(turn)[:30]
