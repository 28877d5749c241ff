"""Which of a file's paths holds which of our fields. A wrong guess is worse than a refusal."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from annotations.core.errors import Refused
from annotations.core.facts.words import stems
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.files import UserFile
from annotations.core.importing.traces.failures import is_error
from annotations.core.importing.traces.hits import SPEAKER, can_be_hits, read_hits
from annotations.core.importing.traces.results import names
from annotations.core.importing.traces.results.finding import Values, parsed, value_at
from annotations.core.importing.traces.results.judges import Judge, votes_in, word_of, yes_or_no
from annotations.core.importing.traces.results.names import (
    ANSWER,
    ERRORS,
    field_of,
    last_key,
    plain,
)
from annotations.core.taxonomy import Outcome

REQUIRED = ("question", "reference_answer", "response")
FIELDS = ("id", *REQUIRED, "category", "retrieved", "judged_correct")
Dataset = Mapping[str, Sequence[KnownQuestion]]
"""By `question_key`."""
Read = Callable[[Values, str], Any]
_OPTION = re.compile(r"\(?[A-Za-z]\)?")
"""The letter of a multiple-choice answer."""
_ID = re.compile(r"(?=.*\d)[\w:.#-]{1,80}", re.ASCII)
_SPELLED_OUT = {"correct", "incorrect", "wrong"}
"""These words can only be a verdict, whatever their field is called."""
_CLASSES = {outcome.value for outcome in Outcome if "." in outcome}
BY_COLUMNS = (
    "the file has a list of all the questions, and other lists beside it. Save it with one record "
    'for each question, as pandas does with orient="records"'
)


@dataclass(frozen=True)
class ReadingOptions:
    records: str = ""
    """The keys that lead to the records."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Paths by the names of `FIELDS`. A blank path says that the file has no such field."""
    dataset: Callable[[], Dataset] = dict
    """Called only for a file that needs it."""
    right: Sequence[str] = ()
    """The verdicts that mean right, in a file that has words of its own."""
    dialogues: Sequence[UserFile] = ()
    """The dataset's files, for a kind of file that has no questions."""


def fields_of_side(fields: Mapping[str, str], side: str) -> dict[str, str]:
    """In a comparison, a field such as `after:response` holds for one file only."""
    named = sorted((*name.rpartition(":")[::2], path) for name, path in fields.items())
    return {name: path for whose, name, path in named if whose in ("", side)}


def parse_fields(pairs: Sequence[str], sides: Sequence[str] = ()) -> dict[str, str]:
    """From `NAME=PATH`, or `SIDE:NAME=PATH`."""
    fields = {}
    for pair in pairs:
        name, equals, path = pair.partition("=")
        side, _, bare_name = name.strip().rpartition(":")
        if not equals or bare_name not in FIELDS or side not in ("", *sides):
            raise Refused(f"{pair!r} is not NAME=PATH, where NAME is one of {', '.join(FIELDS)}.")
        fields[name.strip()] = path.strip()
    return fields


class Unclear(Exception):
    def __init__(self, field: str, cause: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.field = field
        self.candidates = candidates


class FieldGuesser:
    """From a sample of records that between them have every path of the file."""

    def __init__(self, sample: Sequence[Values], options: ReadingOptions) -> None:
        self.sample = sample
        self.given = given = options.fields
        every = dict.fromkeys(path for values in sample for path in values)
        self.cutoffs = sorted({k for path in every if field_of(path) and (k := _cutoff(path))})
        outer = given.get("response", "").rpartition(".")[0]
        beside = [value_at(each, f"{outer}.{k}") for each in sample[:1] for k in ("k", "top_k")]
        ks = [k for k in beside if type(k) is int] or [_cutoff(f"{p}.") for p in given.values()]
        self.cutoff = min(filter(None, ks), default=max(self.cutoffs, default=0))
        """How many of the hits the model saw, or 0 for all."""
        free = (path for path in every if path not in given.values())
        self.paths = [path for path in free if _cutoff(path) in (0, self.cutoff)]
        self._retrievals = list(filter(names.is_retrieval, self.paths))
        self.found: dict[str, str] = {}
        """Paths by the names of `--field`, less `retrieved`, and by those of `PREFERRED`."""
        self.retrieved: tuple[str, ...] = ()
        self.problems: list[Unclear] = []
        errors = [p for p in every if last_key(p) in ERRORS and not names.OF_A_JUDGE.search(p)]
        self.only_errors = all(any(is_error(each.get(p)) for p in errors) for each in sample)
        """The system failed on every question, so no record need have a response."""
        self.only_retrieves = False
        """The harness searched the memory, and asked no model for a response."""
        for name, path in given.items():
            if path and path not in every and not self.only_errors:
                self.problems.append(Unclear(name, f"no record has the path {path!r}"))
        for step in (self._question, self._answers, self._verdict, self._retrieved):
            try:
                step()
            except Unclear as problem:
                self.problems.append(problem)
        for name, wanted in names.PREFERRED.items():
            named = (p for w in wanted for p in self.paths if last_key(p) == w)
            fitting = (p for p in named if name in ("evidence", "rubric") or self._is_text(p))
            if path := given.get(name, next(fitting, "")):
                self.found[name] = path
        self.judge = Judge(self.found.get("judged_correct", ""), options.right)

    def text(self, values: Values, name: str) -> str:
        return _text_of(values, self.found[name]) if name in self.found else ""

    @property
    def is_ragas(self) -> bool:
        return self.found.get("question") == "user_input" or self.retrieved == ("contexts",)

    def _question(self) -> None:
        for path in (self.given.get("question", ""), *self.paths):
            if field_of(path) == "question" and any(map(_is_column, self._values(path))):
                raise Unclear("question", BY_COLUMNS)
        prompts = [p for w in names.PROMPTS for p in self.paths if plain(p) == w]
        named = self._named("question") or [path for path in prompts if self._is_text(path)][:1]
        if not self._settle("question", named):
            raise Unclear("question", "no field is named like a question")

    def _answers(self) -> None:
        """`answer` is whichever of the reference and the response has no name of its own."""
        sides = ("reference_answer", "response")
        named = {side: self._named(side) for side in sides}
        answers = self._named(ANSWER)
        open_sides = [side for side in sides if not named[side] and side not in self.given]
        self.only_retrieves = not (self.only_errors or named["response"]) and self._ends_at_hits()
        unanswered = self.only_errors or self.only_retrieves
        if unanswered and "reference_answer" in open_sides:
            named["reference_answer"] = answers
        elif len(open_sides) == 1:
            named[open_sides[0]] = answers + self._labels() if answers else self._options()
        elif not open_sides and not self.given.keys() & set(sides):
            others = [path for side in sides for path in named[side]]
            for answer in answers:
                if not any(self._agree(answer, other, _text_of) for other in others):
                    cause = f"{answer} differs from {' and '.join(others)}, and could be either"
                    raise Unclear("response", cause, [answer, *others])
        missing = [side for side in sides if not self._settle(side, named[side])]
        if self.only_errors and "response" in missing:
            return
        if self.only_retrieves and "response" in missing:
            missing.remove("response")
        if missing == ["reference_answer"] and "adversarial_answer" in self.paths:
            return
        for side in missing:
            cause = f"no field is clearly the {side.replace('_', ' ')}"
            self.problems.append(Unclear(side, cause, answers if len(missing) == 2 else ()))

    def _ends_at_hits(self) -> bool:
        """Whether the records have hits, and nothing that could be a response or its verdict."""
        if "response" in self.given:
            return not self.given["response"]
        hits = [*self._retrievals, *filter(None, [self.given.get("retrieved")])]
        unknown = (p for p in self.paths if not (names.may_be_mapped(p) or p in hits))
        others = (p for p in unknown if not names.OF_SOMETHING_ELSE.search(plain(p)))
        worded = any(isinstance(value, str) for path in others for value in self._values(path))
        # Beside `contexts`, as ragas has them, or a reference, `answer` is the response.
        fields = {*map(field_of, self.paths), *self.given}
        rival = "contexts" in hits or "reference_answer" in fields
        judged = any(map(names.may_be_a_verdict, self.paths))
        answered = judged or (rival and self._named(ANSWER))
        return bool(hits) and not (worded or answered or self._options())

    def _options(self) -> list[str]:
        """A field such as `retrieved` that holds the letter of an option holds no memories."""
        filled = (p for p in self._retrievals if any(self._values(p)))
        return [p for p in filled if all(_OPTION.fullmatch(str(v)) for v in self._filled(p))]

    def _labels(self) -> list[str]:
        """A `label` in words of its own for each question is the reference in some files."""

        def is_worded(path: str) -> bool:
            words = {text for text in self._values(path) if isinstance(text, str)}
            return 2 * len(words) > len(self.sample) > 3 and not self._is_verdict(path)

        return [p for p in self.paths if plain(p) == "label" and self._is_text(p) and is_worded(p)]

    def _verdict(self) -> None:
        if names.CHECKED in self.paths:
            self._settle("judged_correct", [names.CHECKED] if self._words(names.CHECKED) else [])
            return
        likely = [path for path in self.paths if names.may_be_a_verdict(path) and self._words(path)]
        likely = [p for p in likely if plain(p) != "label" or self._words(p).isdisjoint(_CLASSES)]
        read = list(filter(self._is_verdict, likely))
        others = [] if read else list(filter(self._could_be_verdicts, self.paths))
        scores = list(filter(names.is_a_judges_score, read))
        named = (
            [path for path in read if field_of(path) == "judged_correct"]
            or [p for p in read if names.is_like_a_verdict(p) or self._words(p) & _SPELLED_OUT]
            or scores
            or [p for p in read if last_key(p) == "value" and self._words(p) <= {"", *"cipn"}]
            or [p for p in likely if field_of(p) or names.is_like_a_verdict(p) if self._is_text(p)]
            or [p for p in read if plain(p) == "score" and self._words(p) <= {"", "0", "1", "-1"}]
            or [p for p in others if "correct" in self._words(p) and self._is_verdict(p)]
        )
        # `evaluation` and `evaluation.correct` are one verdict, and `votes.1` is part of one.
        whole = [p for p in named if not any(p.startswith(f"{other}.") for other in named)]
        whole.sort(key=lambda path: not any(votes_in(each, path) for each in self.sample))
        # A score that agrees with the verdict says more.
        whole[:0] = [p for p in scores if whole and self._agree(p, whole[0], _accepted)]
        if self._settle("judged_correct", whole, _accepted) or "judged_correct" in self.given:
            return
        if doubtful := [p for p in likely if p in read or self._is_a_scale(p)] + others:
            cause = (
                f"{' or '.join(doubtful)} may hold a judge's verdicts, or something else. If the "
                "file has no verdicts, say so (--field judged_correct=)"
            )
            raise Unclear("judged_correct", cause, doubtful)

    def _could_be_verdicts(self, path: str) -> bool:
        """Whatever its name, a field is not passed over if its values could be a judge's."""
        if names.may_be_mapped(path) or names.OF_SOMETHING_ELSE.search(plain(path)):
            return False
        if any(p.startswith(f"{path}.") and names.NOT_A_JUDGE.search(p) for p in self.paths):
            return False
        answer, response = (self.found.get(side, "") for side in REQUIRED[1:])
        judge, right = Judge(path), []
        for each in self.sample:
            if said := _text_of(each, response).strip():
                judge.survey(each)
                right += [each] if set() < stems(_text_of(each, answer)) <= stems(said) else []
        read = {word for word in judge.words if yes_or_no(word) is not None}
        if names.HINTS_AT_A_VERDICT.search(plain(path)):
            return bool(read) or (len(judge.words) > 1 and self._is_a_scale(path))
        worded = judge.words.keys() == {"0", "1"} or any(word[1:].isalpha() for word in read)
        # Unlike a flag such as `cached`, it accepts the responses that hold the reference answer.
        accepts = 3 * sum(bool(judge.verdict(each).correct) for each in right) >= 2 * len(right)
        return worded and len(judge.words) > 1 and self._is_a_scale(path) and accepts

    def _words(self, path: str) -> set[str]:
        return set(map(word_of, self._filled(path)))

    def _is_verdict(self, path: str) -> bool:
        given = [each for each in self.sample if each.get(path, "") != ""]
        read = [votes_in(each, path) or yes_or_no(each[path]) is not None for each in given]
        return 2 * sum(map(bool, read)) >= len(given) > 0

    def _is_a_scale(self, path: str) -> bool:
        """It holds numbers, or a few words again and again."""
        words = self._words(path) - {""}
        few = 2 * len(words) <= min(len(self._values(path)), 10)
        return bool(words) and (few or all(word.replace(".", "").isdecimal() for word in words))

    def _retrieved(self) -> None:
        if "retrieved" in self.given:
            self.retrieved = tuple(filter(None, [self.given["retrieved"]]))
            return
        named = [p for p in self._retrievals if p not in self.found.values() and self._has_hits(p)]
        named = [p for p in named if not any(other.startswith(f"{p}.") for other in named)]
        speakers = {path for path in named if SPEAKER.fullmatch(last_key(path))}
        stores = [path for path in named if path in speakers or self._is_store(path)]
        pairs = (pair for pair in combinations(stores, 2) if pair[1] not in speakers)
        copies = {later for first, later in pairs if self._hits(first) == self._hits(later) != []}
        named, stores = ([p for p in paths if p not in copies] for paths in (named, stores))
        stores.sort(key=lambda path: ("graph" in last_key(path), last_key(path)))
        rivals: list[tuple[str, ...]] = [(path,) for path in named if path not in stores]
        rivals = [tuple(stores), *rivals] if stores else rivals
        # A harness often keeps the list of hits and also the prompt's text that it made of them.
        rivals.sort(key=lambda own: any(isinstance(parsed(v), str) for v in self._values(own[0])))
        if rivals and not all(self._repeats(rivals[0], other) for other in rivals[1:]):
            cause = f"{' and '.join(named)} could each be what was retrieved"
            raise Unclear("retrieved", cause, named)
        self.retrieved = rivals[0] if rivals else ()

    def _has_hits(self, path: str) -> bool:
        """`D1:3` says which turn came back, and nothing of what a memory held."""
        if not all(map(can_be_hits, self._values(path))):
            return False
        hits = self._hits(path)
        return not (hits and all(map(_ID.fullmatch, hits)))

    def _is_store(self, path: str) -> bool:
        lists = all(isinstance(parsed(value), list) for value in self._values(path))
        return lists and last_key(path).startswith("retrieved_") and "context" not in last_key(path)

    def _hits(self, path: str) -> list[str]:
        return [hit.text for each in self.sample for hit in read_hits(each, [path])[1] or ()]

    def _repeats(self, paths: Sequence[str], other: Sequence[str]) -> bool:
        for each in self.sample:
            hits, copy = (read_hits(each, side)[1] or () for side in (paths, other))
            words = " ".join(" ".join(hit.text for hit in copy).split())
            if copy and not (hits and all(" ".join(hit.text.split()) in words for hit in hits)):
                return False
        return True

    def _values(self, path: str) -> list[Any]:
        return [each[path] for each in self.sample if path in each]

    def _filled(self, path: str) -> list[Any]:
        return [value for value in self._values(path) if value != ""]

    def _named(self, field: str) -> list[str]:
        return [path for path in self.paths if field_of(path) == field and self._is_text(path)]

    def _is_text(self, path: str) -> bool:
        values = self._values(path)
        parts = (part for value in values for part in (value if type(value) is list else [value]))
        return not any(isinstance(part, dict | list) for part in parts)

    def _settle(self, field: str, candidates: Sequence[str], read: Read | None = None) -> bool:
        if field in self.given:
            candidates = [self.given[field]] if self.given[field] else []
        candidates = list(dict.fromkeys(candidates))
        if not all(self._agree(candidates[0], other, read or _text_of) for other in candidates[1:]):
            cause = f"{' and '.join(candidates)} could each be the {field.replace('_', ' ')}"
            raise Unclear(field, cause, candidates)
        if candidates:
            self.found[field] = candidates[0]
        return bool(candidates)

    def _agree(self, one: str, other: str, read: Read) -> bool:
        return all(read(each, one) == read(each, other) for each in self.sample)


def _cutoff(path: str) -> int:
    return int(found[1]) if (found := names.CUTOFF.search(path)) else 0


def _accepted(values: Values, path: str) -> bool | None:
    return Judge(path).verdict(values).correct


def _is_column(value: Any) -> bool:
    numbered = isinstance(value, dict) and all(map(str.isdecimal, value))
    return (numbered or isinstance(value, list)) and len(value) > 1


def _text_of(values: Values, path: str) -> str:
    """Of a list of acceptable answers, the first, with the others in brackets."""
    value = values.get(path, "")
    if plain(path).endswith("s") or field_of(path) == "reference_answer":
        value = listed if isinstance(listed := parsed(value), list) else value
    if isinstance(value, list):
        first, *others = dict.fromkeys(map(_word, value or [""]))
        return first + "".join(f" (or {other})" for other in others)
    return _word(value)


def _word(value: Any) -> str:
    return ("Yes" if value else "No") if isinstance(value, bool) else str(value)
