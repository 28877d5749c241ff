"""A harness's own verdict on a response."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any
from unicodedata import normalize

from annotations.core.importing.comparison import quoted
from annotations.core.importing.inputs import Layout, UnclearLayout
from annotations.core.importing.traces import failures
from annotations.core.importing.traces.results import names
from annotations.core.importing.traces.results.finding import Cell, Values, parsed
from annotations.core.importing.traces.results.names import field_of, last_key, plain
from annotations.core.records import CaseRecord, HarnessVerdict, ResultRecord

_YES = "true yes y correct c right pass passed accept accepted accurate good ✓ ✔ ✅ 正确"
_NO = "false no n incorrect i wrong fail failed reject rejected inaccurate bad ✗ ✘ ❌ 错误"
_FAULTS = ("hallucination", "hallucinated", "omission", "not attempted", "not correct")
_WORDS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys([*_NO.split(), *_FAULTS], 0.0)
_WORDS["p"] = 0.5  # inspect_ai's partial credit
_NO_VERDICT = re.compile(
    r"-|none|null|nan|n/?a|(?:judge|api|parse) error|error|#.*|timeout|skipped|unjudged"
)
_OPENING_WORD = re.compile(r"([a-z]+)(?:[.,:;\n]| -)")
_NUMBER = re.compile(r"-?\d*[.,]?\d+(?:e[-+]?\d+)?")
_VOTE = re.compile(r".*\d")
LONGEST_REASON = 5000
MOST_VOTES = 100
WORDS_LISTED = 12
PASS_MARK = 0.5


def word_of(value: Any) -> str:
    """Also of a raw reply, such as `Yes, they match.` or `{"label": "WRONG"}`. Blank for none."""
    if isinstance(value, str):
        value = Cell(value).parsed()
    if isinstance(value, dict):
        named = (v for k, v in value.items() if field_of(f"judge.{k}") == "judged_correct")
        return word_of(next(named, None))
    said = normalize("NFKC", str(value)).strip().rstrip(".").strip("*[]").casefold()
    opening = _OPENING_WORD.match(said)
    for word in (opening[1] if opening else said, said.rpartition("\n")[2]):
        if word in _WORDS:
            return word
    if _NUMBER.fullmatch(said):
        said = str(float(said.replace(",", "."))).removesuffix(".0")
    word = " ".join(said.replace("_", " ").split())
    return "" if _NO_VERDICT.fullmatch(word) or failures.is_error_message(said) else word


def score_of(word: str) -> float | None:
    if _NUMBER.fullmatch(word) and 0 <= float(word) <= 1:
        return float(word)
    return _WORDS.get(word)


def yes_or_no(value: Any) -> bool | None:
    return None if (score := score_of(word_of(value))) is None else score >= PASS_MARK


def votes_in(values: Values, path: str) -> dict[str, Any] | None:
    """By name. None where the value is not a list or an object of votes."""
    value = parsed(values.get(path))
    if isinstance(value, list):
        value = {f"vote {number}": vote for number, vote in enumerate(value, 1)}
    if not (isinstance(value, dict) and 0 < len(value) <= MOST_VOTES):
        return None
    of_one_verdict = names.IN_A_VERDICT | names.REASONS
    if any(field_of(key) or plain(key) in of_one_verdict for key in map(str, value)):
        return None
    votes = {str(name)[:200]: vote for name, vote in value.items()}
    # Under `judge`, an object such as `{"cached": false}` describes one call.
    named = path.casefold().endswith("s") and None not in map(yes_or_no, votes.values())
    return votes if named or all(map(_VOTE.match, votes)) else None


class Judge:
    """Reads the verdicts at one path. Let it `survey` every record first."""

    def __init__(self, path: str, right: Iterable[str] = ()) -> None:
        self.path = path
        self.right = set(map(word_of, right))
        """What the person says means right."""
        self.words: Counter[str] = Counter()

    def survey(self, values: Values) -> None:
        given = votes_in(values, self.path) or {"": values.get(self.path)}
        self.words.update(filter(None, map(word_of, given.values())))

    def settle(self, layout: Layout) -> None:
        """If some verdicts are unknown, offer them all, and refuse until the person has chosen."""
        words = [word for word, _ in self.words.most_common() if self._is_given(word)]
        inverted = names.MEANS_WRONG.fullmatch(last_key(self.path))
        if not (unknown := [word for word in words if inverted or score_of(word) is None]):
            return
        layout.verdicts = words = list(dict.fromkeys([*unknown, *words]))[:MOST_VOTES]
        if not any(word in self.words or _WORDS.get(word) for word in self.right):
            listed = [f"{quoted(word)} ({self.words[word]:,})" for word in words[:WORDS_LISTED]]
            raise UnclearLayout(
                layout,
                f"it is not known which values of {self.path} mean that the response is right. It "
                f"holds {', '.join(listed)}{' and more' if len(words) > WORDS_LISTED else ''}. Say "
                "which of them mean right (--right VALUE). Other unknown ones then mean wrong",
            )

    @cached_property
    def graded(self) -> bool:
        return not self._own_scale and not set(map(score_of, self.words)) <= {0, 1, None}

    @cached_property
    def _own_scale(self) -> bool:
        """On a scale of the harness's own, `1` or `C` can be the worst grade."""
        given = self.right & self.words.keys()
        return any(len(w) == 1 or _NUMBER.fullmatch(w) or _WORDS.get(w) == 0 for w in given)

    def _is_given(self, word: str) -> bool:
        """-1 marks a failed call, unless it is the only thing that could mean wrong."""
        return self.words.keys() == {"1", "-1"} if word == "-1" else bool(word)

    def verdict(self, values: Values) -> HarnessVerdict:
        """A missing verdict is a failed call, and so is one beside an error."""
        value, beside = values.get(self.path), _beside(values, self.path)
        reason = next((str(v) for name, v in beside.items() if name in names.REASONS and v), "")
        if failures.is_error(error := beside.get("error")):
            return HarnessVerdict(correct=None, reason=str(error)[:LONGEST_REASON])
        correct = self._accepts(value)
        votes = {n: self._accepts(v) for n, v in (votes_in(values, self.path) or {}).items()}
        if cast := list(votes.values()):
            correct = next((s for s in (True, False) if 2 * cast.count(s) > len(cast)), None)
            reason = reason or f"{cast.count(True)} of {len(cast)} votes accept it."
        elif correct is None:
            reason = reason or (f"The file gives {str(value)[:200]!r}." if value else "")
        score = score_of(word_of(value)) if self.graded else None
        reason = reason[:LONGEST_REASON]
        return HarnessVerdict(correct=correct, score=score, votes=votes, reason=reason)

    def judged(self, case: CaseRecord, values: Values) -> ResultRecord:
        """Whatever a judge made of a failure, it is wrong."""
        case = failures.with_failure_noted(case)
        verdict = self.verdict(values) if self.path else None
        if verdict and not case.answered:
            verdict = HarnessVerdict(correct=False, score=0 if self.graded else None)
        return ResultRecord.model_construct(**dict(case), verdict=verdict)

    def _accepts(self, value: Any) -> bool | None:
        if not self._is_given(word := word_of(value)):
            return None
        if self._own_scale or word in self.right:
            return word in self.right
        return (score_of(word) or 0) >= PASS_MARK


def _beside(values: Mapping[str, Any], path: str) -> dict[str, Any]:
    """The judge's other fields, by their last word: `judge_reason`, or `evaluation.error`."""
    outer = path.rpartition(".")[0]
    beside = {}
    for other, value in values.items():
        within, _, key = other.rpartition(".")
        if within in (outer, path):
            name = plain(key)
            about = str(value).casefold() if name == "error" else name
            if within or names.OF_A_JUDGE.search(about) or name.startswith("llm"):
                beside[name.rpartition("_")[2]] = value
    return beside
