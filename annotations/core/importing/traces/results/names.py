"""The names that harnesses give to each of our fields."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from unicodedata import normalize


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


ANSWER = "answer"
"""It is the reference in some files and the response in others."""

NAMES = {
    "question": _names("question query question_text"),
    "reference_answer": _names(
        """golden_answer golden_answers gold_answer gold_answers gold expected_answer expected
        expected_output expected_response original_answer reference references reference_answer
        reference_answers ground_truth ground_truths ground_truth_answer groundtruth gt_answer
        correct_answer true_answer standard_answer target target_answer ideal ideal_answer
        ideal_response"""
    ),
    "response": _names(
        """response hypothesis prediction pred predicted predicted_answer pred_answer generated
        generated_answer generated_response system_answer system_response ai_response ai_answer
        model_answer model_response model_output llm_answer llm_response agent_answer
        agent_response actual_answer actual_output final_answer output completion"""
    ),
    "judged_correct": _names(
        """llm_score grade correct is_correct judged_correct llm_judgments llm_judgment llm_judge
        llm_judge_score llm_label judge judge_score judge_label judge_result judge_verdict
        judge_correct judgment judgments judgement judgements verdict autoeval_label"""
    ),
    ANSWER: _names("answer answers"),
}

PROMPTS = ("user_input", "input", "vars_input", "prompt", "prompt_raw")
"""The first of these whole paths is the question where none is named so. Settings have them too."""
CHECKED = "checks.correct"
"""What a tool's checks of correctness come to."""

PREFERRED = {
    "id": ("question_id", "query_id", "qid", "qa_id", "id"),
    "category": ("category", "question_category", "question_type", "qa_type"),
    "dialogue": ("sample_id", "conversation_id", "conv_id", "dialogue_id"),
    "evidence": ("evidence", "evidence_ids", "answer_session_ids"),
    "trap": ("adversarial_answer",),
    "date": ("question_date",),
    "rubric": ("rubric", "rubrics"),
}
"""Where a file has several of these, the first is right, or any would do."""

ERRORS = ("error", "error_message", "error_msg", "exception")
OF_A_JUDGE = re.compile(r"judg|(?<!retri)eval|grad|verdict")
CUTOFF = re.compile(r"(?:(?:\b|_)(?:top|cutoff|k)|@)[_@=.-]?(?:k_?)?(\d+)\.", re.IGNORECASE)
"""One question may be answered from its first 10 hits, and again from its first 50."""
OF_A_SYSTEM = re.compile(
    r"(?:memory_|answer_)?(?:system|model|method|provider|framework|backend|retriever)(?:_name)?"
    r"|condition"
)
OF_A_RERUN = re.compile(r"attempt|retr|run|pass|time|date|_at$|stage|status|scor|f1|judg|reason")
OWNER = re.compile(r"(conv|conversation|sample|dialogue|user|persona)_(id|idx|index)|conversation")
OF_A_DIALOGUE = re.compile(
    f"{OWNER.pattern}|key|uid|user|persona|epoch|trial|seed|run_idx|run_index"
)
"""These tell apart two questions with the same words."""
_GRADES = re.compile(r"rubric|correctness|llm|(?:nv|answer)_accuracy")
_A_SCORE = re.compile(r"score$|^value$|_accuracy$|^factual_correctness")
IN_A_VERDICT = _names("label score result value passed pass accepted")
_OTHER_METRICS = (
    r"faithful|relevan|precision|grounded|coheren|toxic|similarity|utiliz|noise|chrf|summary_score"
    r"|tool_c|goal_|json_c|argument_c|(?:hallucinat|bias|refus|safe)\w*[._](?:value|success)"
)
NOT_A_JUDGE = re.compile(
    rf"bleu|rouge|(?<!mode_)f1|exact|bert|retriev|recall|(?:^|[._])em(?:$|[._])|{_OTHER_METRICS}"
)
_CORRECTNESS = re.compile(
    r"correct|accura|factual|equals|contains(?!_json|_sql|_[a-z]+ml)|starts_with|regex|match"
    r"|llm_rubric|closedqa|^similar"
)
REASONS = _names("reason reasoning explanation rationale")
_LIKE_A_VERDICT = re.compile(
    r"(?:(?:llm|gpt\w*|answer|is)_)*(?:correct|correctness)(?:_llm|_judge)?"
    r"|(?:\w+_)?(?:judge|judge?ment|verdict)(?:_score|_label|_result|_output|_response)?"
    r"|(?:llm|gpt\w*)_(?:score|grade|eval)|evaluation"
    r"|(?:eval|evaluation|grader)_(?:label|result|correct)"
)
_MAYBE_A_VERDICT = _names("score label result evaluation passed pass success accuracy acc")
HINTS_AT_A_VERDICT = re.compile(
    r"scor|grad|eval|judg(?!ed$)|rating|match|right|correct|wrong|halluc|reward|assess|outcome"
)
MEANS_WRONG = re.compile(r"(?:is_)?(?:wrong|incorrect|not_correct|hallucinat(?:ed|ion)|failed)")
OF_SOMETHING_ELSE = re.compile(
    r"latenc|time|duration|second|cost|token|count|confiden|similar|relevan|error|abst|refus|memor"
    rf"|context|search|evidence|(?:^|_)(?:id|idx|index|ms|hits?|facts)(?:_|$)|{NOT_A_JUDGE.pattern}"
)
_RETRIEVED = re.compile(
    r"(?:\w+_)?(?:memories|contexts?)|retrieved(?:_\w+)?|search_results?|hits|facts"
    r"|ranked_(?:items|results|hits|docs|documents|chunks)"
    r"|retrievals?(?:_(?:results?|outputs?|hits|items|docs|documents|chunks|facts|texts?))?"
)
_NOT_THE_HITS = _names(
    """id ids score scores num count at time token tokens latency method mode query gold all full
    ground gt expected reference oracle stored question answer"""
)


@lru_cache(maxsize=4096)
def plain(key: str) -> str:
    """`Golden Answer` and `goldenAnswer` become `golden_answer`."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", normalize("NFKC", key))
    return "_".join(re.findall(r"[^\W_]+", parted.casefold()))


@lru_cache(maxsize=4096)
def field_of(path: str) -> str | None:
    """Which of `NAMES` a path's last key is."""
    *outer, name = map(plain, path.split("."))
    within = ".".join(outer)
    if name in IN_A_VERDICT and OF_A_JUDGE.search(within):
        name = "verdict"
    if name.endswith("_prediction"):
        name = "prediction"
    if name in ("text", "content") and outer and outer[-1] != "verdict":
        name = outer[-1]
    found = next((field for field, names in NAMES.items() if name in names), None)
    if found == "judged_correct":
        return None if NOT_A_JUDGE.search(within) else found
    # What stands under a judge's key, such as `evaluation.response`, is the judge's own.
    judges = outer[:1] == ["scores"] or (OF_A_JUDGE.search(within) and found == "response")
    return None if judges or "usage" in within else found


def asks(paths: Collection[str]) -> bool:
    named = set(map(field_of, paths))
    prompted = "reference_answer" in named and any(plain(path) in PROMPTS for path in paths)
    return prompted or "question" in named


def is_result(names: Iterable[str]) -> bool:
    """Whether a record has a question and a response, and is no label, verdict or dataset."""
    names = set(map(plain, names))
    ours = names & {"case_id", "source_key", "haystack_sessions", "conv_id_question_id"}
    return not ours and asks(names) and "response" in map(field_of, names)


@lru_cache(maxsize=4096)
def may_be_mapped(path: str) -> bool:
    """Whether its name is one by which a record's question, answers or verdict are found."""
    tells_apart = OF_A_SYSTEM.fullmatch(plain(path)) or OF_A_DIALOGUE.fullmatch(plain(path))
    preferred = any(last_key(path) in names for names in (*PREFERRED.values(), ERRORS))
    named = field_of(path) or plain(path) in PROMPTS
    return bool(named or may_be_a_verdict(path) or tells_apart or preferred)


def is_like_a_verdict(path: str) -> bool:
    """`gpt4_judge` and `llm_correct` are, where a file has none of the usual names."""
    return _can_judge(path) and bool(_LIKE_A_VERDICT.fullmatch(last_key(path)))


def may_be_a_verdict(path: str) -> bool:
    """A `score` of 0 or 1 can as well be an exact match."""
    named = field_of(path) == "judged_correct" or last_key(path) in _MAYBE_A_VERDICT
    named = named or (path.startswith("scores.") and path.endswith(".value"))
    return is_like_a_verdict(path) or is_a_judges_score(path) or (named and _can_judge(path))


def is_a_judges_score(path: str) -> bool:
    """It stands under a rubric, or beside the response that was made for one cutoff."""
    graded = _GRADES.search(plain(path)) or CUTOFF.search(path)
    return bool(graded and _A_SCORE.search(last_key(path))) and _can_judge(path)


def is_correctness(check: str) -> bool:
    """Whether a check by this name, such as `icontains` or `Correctness [GEval]`, is of that."""
    name = f"{plain(check)}_success"
    return bool(_CORRECTNESS.search(name)) and not re.search(f"context|{_OTHER_METRICS}", name)


def is_retrieval(path: str) -> bool:
    name = last_key(path)
    return bool(_RETRIEVED.fullmatch(name)) and _NOT_THE_HITS.isdisjoint(name.split("_"))


def last_key(path: str) -> str:
    return plain(path.rpartition(".")[2])


def _can_judge(path: str) -> bool:
    return not NOT_A_JUDGE.search(plain(path))
