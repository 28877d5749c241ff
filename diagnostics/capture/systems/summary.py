"""The plainest memory, as a baseline: a summary of each session, and all of them recalled."""

from collections.abc import Sequence

from annotations.core.importing.dialogues.entries import digest
from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, MemorySystem
from diagnostics.core.llm.chat import message, turn_message
from diagnostics.core.llm.prompts import prompt


class SummaryMemory(MemorySystem):
    name = "summary"
    retrieval = "every summary, oldest first"

    def __init__(self, context: Context) -> None:
        self.version = f"prompt {digest(prompt('summary'))[:8]}"
        self._context = context
        self._summaries: list[Hit] = []

    def ingest(self, turns: Sequence[Turn]) -> None:
        date = turns[0].timestamp
        lines = [f"Date: {date}"] if date else []
        lines += [f"{said['role']}: {said['content']}" for said in map(turn_message, turns)]
        text = self._context.models.chat(
            [message("system", prompt("summary")), message("user", "\n".join(lines))]
        )
        memory_id = f"summary-{len(self._summaries) + 1}"
        self._context.log.add(memory_id, text)
        self._summaries.append(Hit(text=text, timestamp=date, memory_id=memory_id))

    def search(self, question: str) -> Sequence[Hit]:
        return self._summaries
