"""A case as files hold it. `CaseRecord` is one line of the native format."""

import json
import re
from enum import StrEnum
from zlib import crc32

from pydantic import ConfigDict, Field, JsonValue, field_validator

from annotations.core.trace import Documented, Memory, Message, Trace, Value

_SETTING_NAME = re.compile(r"(?<!\S)([\w.-]+)\s*(?:=|: )")
ADVERSARIAL = "adversarial"
LOCOMO_CATEGORIES = {
    "1": "multi-hop",
    "2": "temporal",
    "3": "open-domain",
    "4": "single-hop",
    "5": ADVERSARIAL,
}

_DIALOGUE_AND_POSITION = re.compile(r"(?:(conv-\d+)|\d+)_\d+")


class Expected(StrEnum):
    """What makes a response right."""

    ANSWER = "answer"
    """It carries the reference answer."""
    ABSTENTION = "abstention"
    """It says that the dialogue does not tell."""
    RUBRIC = "rubric"
    """It meets the description that the reference answer gives."""


class Setup(Documented):
    """The configuration that produced a trace. A trace set has one."""

    system: str = Field("", max_length=200)
    version: str = Field("", max_length=200)
    base_model: str = Field("", max_length=200)
    dataset: str = Field("", max_length=200)
    retrieval: str = ""
    """The retrieval settings, such as `top_k=10`."""
    answer_prompt: str = ""
    both_sides_ingested: bool | None = None
    """Whether the memory system was given the assistant's turns as well as the user's."""
    beside_thread: bool | None = None
    """Whether the answering model saw the dialogue itself as well as the memories."""

    def differences(self, other: "Setup") -> dict[str, tuple[str, str]]:
        """This setup's value and the other's, by setting. Each retrieval setting is one."""
        ours, theirs = self._settings(), other._settings()
        pairs = {name: (ours.get(name, ""), theirs.get(name, "")) for name in ours | theirs}
        # A system may repeat top-k under a name of its own.
        repeats = {name for name in pairs if name != "top_k" and pairs[name] == pairs.get("top_k")}
        return {
            name: (own, theirs)
            for name, (own, theirs) in pairs.items()
            if own.split() != theirs.split() and name not in repeats
        }

    def _settings(self) -> dict[str, str]:
        yes_or_no = {True: "yes", False: "no", None: ""}
        retrieval: dict[str, str] = {}
        for part in re.split("[,;]", self.retrieval):
            words = ["retrieval", *_SETTING_NAME.split(part)]
            for name, value in zip(words[::2], words[1::2], strict=True):
                retrieval[name] = f"{retrieval.get(name, '')} {value}".strip()
        return retrieval | {
            "system": f"{self.system} {self.version}".strip(),
            "model": self.base_model,
            "dataset": self.dataset,
            "answer prompt": self.answer_prompt,
            "both sides ingested": yes_or_no[self.both_sides_ingested],
            "beside the thread": yes_or_no[self.beside_thread],
        }


class CaseRecord(Documented):
    """One question put to a memory system, its response, and the trace of how it came about."""

    model_config = ConfigDict(json_schema_extra=lambda s: s["required"].remove("reference_answer"))

    id: str = Field(min_length=1, max_length=200)
    """The file's own key. With the question, it identifies the case in its trace set."""
    question: str = Field(min_length=1)
    reference_answer: str
    """A file may leave it out where it gives `needs` or `avoid`."""
    response: str
    """Blank where the system gave none, which counts as a wrong answer."""
    error: str = Field("", exclude_if=lambda error: not error)
    """Why the system gave no response."""
    category: str = Field("", max_length=100)
    expected: Expected = Expected.ANSWER
    rubric: tuple[str, ...] = Field((), exclude_if=lambda rubric: not rubric)
    """The items by which the dataset grades a response."""
    trap_answer: str = ""
    """The tempting answer to a question whose right response is to abstain."""
    biased_answer: str = ""
    """The user's misconception or stored preference. It makes the case a sycophancy probe."""
    question_id: str = Field("", max_length=200)
    """The dataset's id for the question."""
    question_date: str = Field("", max_length=200)
    dialogue_id: str = Field("", max_length=200, exclude_if=lambda name: not name)
    """The same for all the questions that were put to one memory."""
    needs: tuple[str, ...] = Field((), exclude_if=lambda needs: not needs)
    """Facts that the memory must supply. They are followed in place of the reference answer's."""
    avoid: tuple[str, ...] = Field((), exclude_if=lambda avoid: not avoid)
    """What a right response does not propose."""
    dialogue: tuple[Message, ...] = Field((), exclude_if=lambda dialogue: not dialogue)
    """Without `trace.evidence`, its turns that word the needed facts are the evidence."""
    setup: Setup | None = None
    trace: Trace = Trace()
    whole_store: tuple[Memory, ...] | None = Field(None, exclude_if=lambda store: store is None)
    """Every memory of the dialogue that no earlier case lists here. People can search them."""
    metadata: dict[str, JsonValue] = Field({}, exclude_if=lambda values: not values)
    """Your own values. Researchers see and filter by them; annotators and judges never do."""

    def __hash__(self) -> int:
        return hash((self.id, self.question))

    @field_validator("metadata", mode="before")
    @classmethod
    def _named(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"value": given} if given else {}

    @property
    def metadata_texts(self) -> dict[str, str]:
        return {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in self.metadata.items()
        }

    @field_validator("needs", "avoid", "rubric", mode="before")
    @classmethod
    def _listed(cls, given: object) -> object:
        items = [given] if isinstance(given, str) else given
        return [each for each in items if str(each).strip()] if isinstance(items, list) else items

    @property
    def is_complaint(self) -> bool:
        return bool(self.needs or self.avoid)

    @property
    def standard(self) -> str:
        """The reference answer, or what stands for it in lists and tables."""
        lists = {"Needs": self.needs, "Avoid": self.avoid}
        told = (f"{name}: {'; '.join(items)}." for name, items in lists.items() if items)
        return self.reference_answer or " ".join(told)

    @property
    def answered(self) -> bool:
        return bool(self.response.strip())

    @property
    def dialogue_name(self) -> str:
        """Its dialogue's name, or blank. MemEval's files each number theirs from 0."""
        if self.is_complaint and self.dialogue and not self.dialogue_id:
            return f"conversation {crc32(repr(self.dialogue).encode()):08x}"
        if self.dialogue_id or not (key := _DIALOGUE_AND_POSITION.fullmatch(self.id)):
            return self.dialogue_id
        return key[1] or " and ".join(self.trace.stores)[:200]


class HarnessVerdict(Value):
    """What a harness's own judge said of a response."""

    correct: bool | None
    """None where the judge's call failed."""
    score: float | None = None
    """From 0 to 1, where the judge grades. `correct` then says whether it is 0.5 or more."""
    votes: dict[str, bool | None] = {}
    reason: str = ""


class ResultRecord(CaseRecord):
    """A case from a harness's results. Its verdict is no part of the stored record."""

    verdict: HarnessVerdict | None = Field(None, exclude=True)
    alone: dict[str, object] = Field({}, exclude=True)
    """The fields that would be others if it had been read without its dataset."""
