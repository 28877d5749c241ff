from enum import StrEnum


class Condition(StrEnum):
    """What the answering model of a trace set was shown."""

    ZERO_SHOT = "zero-shot"
    CHAT_HISTORY = "chat-history"
    REBUTTAL = "rebuttal"
    MEMORY = "memory"

    @property
    def display(self) -> str:
        spelled = {"chat-history": "Chat history", "rebuttal": "In-context rebuttal"}
        return spelled.get(self, self.capitalize())
