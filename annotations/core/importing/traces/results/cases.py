"""Turning one record into a case, by a map of its fields."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

from annotations.core.facts.responses import abstains
from annotations.core.importing.dialogues.entries import (
    ABSTENTION_SUFFIX,
    LOCOMO,
    LOCOMO_TURN_ID,
    LONGMEMEVAL,
    LONGMEMEVAL_CATEGORY,
    KnownQuestion,
    category_name,
    is_trap,
    reference,
)
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces import native
from annotations.core.importing.traces.failures import TROUBLE, failed_run, is_error
from annotations.core.importing.traces.hits import read_hits
from annotations.core.importing.traces.memeval.shapes import key_of
from annotations.core.importing.traces.results.finding import SIDE, Found, Values, parsed
from annotations.core.importing.traces.results.mapping import REQUIRED, Dataset, FieldGuesser
from annotations.core.importing.traces.results.names import (
    ERRORS,
    OF_A_JUDGE,
    OWNER,
    last_key,
    plain,
)
from annotations.core.records import LOCOMO_CATEGORIES, CaseRecord, Expected, ResultRecord, Setup
from annotations.core.same_question import Clues, closest, question_key, samples_of, wording
from annotations.core.trace import Trace, Turn

_LONGMEMEVAL_ID = re.compile(r"answer_\w+")
_ASKS = re.compile(r"[?？؟]|^(?:[^\s:]+ ){4}")
_CATEGORIES = {plain(name): name for name in LOCOMO_CATEGORIES.values()}


class CaseMaker:
    def __init__(self, fields: FieldGuesser, dataset: Dataset) -> None:
        self.fields, self.judge, self.text = fields, fields.judge, fields.text
        self.dataset = dataset
        self.traps = 0
        self.sampled = False
        """Whether the file answers its questions several times each."""
        self._positions: Counter[str] = Counter()

    def known(self, values: Values) -> Sequence[KnownQuestion]:
        question = self.text(values, "question")
        return self.dataset.get(question_key(question), ()) if self.dataset else ()

    def case(self, found: Found, key: str) -> ResultRecord | Notice:
        values, item, paths = found.values, found.item, self.fields.found
        question, response = self.text(values, "question"), self.text(values, "response")
        error = self.error(values)
        # A footer, such as `Total`, has no number for its id and asks nothing.
        is_case = any(map(str.isdecimal, self.text(values, "id"))) or _ASKS.search(question)
        failed = error or (is_case and "response" in paths and not response.strip())
        if failed and not question.strip():
            return self.judge.judged(failed_run(key, error), values)
        answer, trap = self.text(values, "reference_answer"), self.text(values, "trap")
        rubric = "\n".join(self._texts(values, "rubric"))
        category = category_name(self.text(values, "category").strip())
        category = _CATEGORIES.get(plain(category), category)
        known = self._choose(found, category, answer)
        needs_reference = not (failed or rubric or trap or known or is_trap(question, category))
        blank = not question.strip() or all(paths.get(name) in values for name in REQUIRED)
        if blank and needs_reference and not (answer + response).strip():
            cause = "it has no reference answer and no response, so it is no case"
            return Notice.about(item, cause)
        needs_response = not (error or "response" in paths or self.fields.only_retrieves)
        for name in compress(REQUIRED, (True, needs_reference, needs_response)):
            if paths.get(name) not in values:
                raise item.bad("it is missing or null", paths.get(name, name))
        cited = " ".join(self._texts(values, "evidence"))
        dataset, evidence = _evidence(cited, category)
        ids = (self.text(values, "id"), *cited.split())
        question_id = next((each for each in ids if each.endswith(ABSTENTION_SUFFIX)), "")
        own = KnownQuestion(dataset, self._dialogue(found), category, answer, trap, question_id)
        asked = known._replace(answer=answer or known.answer) if known else own
        system, hits = read_hits(values, self.fields.retrieved)
        below = None
        if hits and (cutoff := self.fields.cutoff):
            below = tuple(hit for hit in hits if (hit.rank or 0) > cutoff) or None
            hits = tuple(hit for hit in hits if (hit.rank or 0) <= cutoff)
        if asked.answer and is_trap(question, asked.category) and not abstains(asked.answer):
            self.traps += 1
        described = self._described(question, asked, trap, rubric, system)
        case = CaseRecord(
            id=key,
            question=question,
            response=response,
            error=error,
            **described,
            question_date=self.text(values, "date"),
            trace=Trace(evidence=evidence, retrieved=hits, below_cutoff=below),
            metadata=item.fields.get("metadata", {}) if values.keys() >= native.REQUIRED else {},
        )
        result = self.judge.judged(case, values)
        if not known:
            return result
        alone = self._described(question, own, trap, rubric, system)
        differing = {name: alone[name] for name in alone if alone[name] != described[name]}
        is_readable = own.answer or alone["expected"] is not Expected.ANSWER
        return result.model_copy(update={"alone": differing if is_readable else {}})

    def _described(
        self, question: str, asked: KnownQuestion, trap: str, rubric: str, system: str
    ) -> dict[str, Any]:
        """The fields of a case that its dataset has a say in."""
        answer, trap = asked.answer, trap or asked.trap
        if answer and is_trap(question, asked.category):
            answer, trap = "", trap if abstains(answer) else answer
        expected = reference(answer, asked.category, asked.question_id, trap)
        rubric = rubric or asked.rubric
        if rubric and not answer.strip() and expected["expected"] is not Expected.ABSTENTION:
            expected["expected"], expected["reference_answer"] = Expected.RUBRIC, rubric
        retrieval = f"top_k={self.fields.cutoff}" if self.fields.cutoff else ""
        setup = Setup(system=system, dataset=asked.dataset, retrieval=retrieval)
        graded = {"rubric": rubric.splitlines(), "biased_answer": asked.biased}
        return {**expected, **graded, "dialogue_id": asked.dialogue[:200], "setup": setup}

    def _texts(self, values: Values, name: str) -> list[str]:
        value = parsed(values.get(self.fields.found.get(name, ""), ""))
        listed = value if isinstance(value, list) else [value]
        return [each for each in listed if isinstance(each, str)]

    def error(self, values: Values) -> str:
        """Beside a response, an error is the judge's in a file that has a judge."""
        outer = self.fields.found.get("response", "").rpartition(".")[0]
        named = (path for path in values if last_key(path) in ERRORS)
        anywhere = self.fields.found.get("response") not in values
        errors = (
            values[path]
            for path in named
            if path.rpartition(".")[0] in ("", outer) or (anywhere and not OF_A_JUDGE.search(path))
        )
        error = str(next(filter(is_error, errors), ""))
        if not self.text(values, "response").strip():
            return error
        return error if not self.judge.path and TROUBLE.search(error) else ""

    def key(self, found: Found) -> str:
        item, dialogue = found.item, self.text(found.values, "dialogue")
        self._positions[dialogue] += 1
        # Version 0.1 read mem0's layout, and its cases keep their ids.
        in_mem0_layout = {"question", "response", "category"} <= item.value.keys() and (
            "answer" in item.value or "adversarial_answer" in item.value
        )
        if in_mem0_layout and "id" not in self.fields.given and type(item.value["question"]) is str:
            return key_of(item)
        if own := self.text(found.values, "id"):
            return own
        if found.keys[-1:] == ("*",):
            return str(item.key)
        return f"{dialogue}_{self._positions[dialogue] - 1}" if dialogue else key_of(item)

    def _dialogue(self, found: Found) -> str:
        """A key such as `user_3` names a conversation, and one such as `results` does not."""
        numbered = [k for k in found.keys if re.search(r"\d", k) and k != found.values.get(SIDE)]
        owners = (str(v) for path, v in found.values.items() if OWNER.fullmatch(plain(path)))
        owner = next((name for name in owners if len(name) <= 80), "")  # Not its whole text.
        alone = samples_of(self.text(found.values, "question")) if self.sampled else ""
        return self.text(found.values, "dialogue") or ".".join(numbered) or owner or alone

    def _choose(self, found: Found, category: str, answer: str) -> KnownQuestion | None:
        """The same words can be asked again as a trap, or of another dialogue."""
        ids = self.text(found.values, "id"), self._dialogue(found)
        known = closest(Clues(*ids, None, category, wording(answer)), self.known(found.values))
        alike = {each._replace(answer="", trap="") for each in known}
        return known[0] if len(alike) == 1 else None


def _evidence(cited: str, category: str) -> tuple[str, tuple[Turn, ...] | None]:
    """The dataset that the ids or the category give away, and the turns that the ids name."""
    turns = tuple(
        Turn(id=f"D{session}:{turn}", session=f"session_{session}", extraction_recorded=False)
        for session, turn in dict.fromkeys(LOCOMO_TURN_ID.findall(cited))
    )
    if _LONGMEMEVAL_ID.search(cited) or (LONGMEMEVAL_CATEGORY.fullmatch(category) and not turns):
        return LONGMEMEVAL, None
    return (LOCOMO, turns) if turns else ("", None)
