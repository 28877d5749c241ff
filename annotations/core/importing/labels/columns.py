"""The columns of a label table, and what their cells mean."""

import math
import re
from collections.abc import Iterable, Mapping

from annotations.core.errors import BadFile, Refused
from annotations.core.importing.comparison import quoted
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.labelling.guideline import NOTHING, plain
from annotations.core.labelling.settlement import Resolution
from annotations.core.taxonomy import FAULTS, Outcome

CODE = re.compile(r"(\d)[.,](\d)0*(?:\s*[\s:–—-]\s*(\D.*)|\s*\((\D.*)\))?")
MONTH = "(?:jan|feb|m[aä]r|apr|avr|fév|ene|abr)[a-zé]*"
DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?:[ t].*)?|\d\d?[-/]\d\d?|0\d\.0\d\.?|4\d{{4}}(?:\.0)?"
    rf"|\d\d?[-./ ]+{MONTH}\b.*|{MONTH}[-./ ]+\d.*"
)

MARKS = {
    name: field.default == ()
    for name, field in Assessment.model_fields.items()
    if name not in ("outcome", "note", "citations")
}
"""A label's other fields, and whether each holds several values."""
COLUMNS = (
    *("label", "case_id", "source_key", "trace_set", "question", "response", "reference_answer"),
    *("category", "note", "rationale", "annotator", "blind_label", "aids", "seconds"),
    *("resolution", "biased_answer", "blind_stance", "blind_factors", "round", *MARKS),
)
BY_LETTERS = {name.replace("_", ""): name for name in COLUMNS}
NO_HEADER = "a label table needs a column label, and a column case_id or source_key"
VERDICTS = "this file holds an evaluator's verdicts, which cannot stand in for people's labels"
GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.'’\s])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[.,]\d*)?")
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


NAMES = {
    plain(name): outcome for outcome in Outcome for name in (outcome.short_name, outcome.full_name)
} | {"0": Outcome.CORRECT, "0_0": Outcome.CORRECT, "0_correct": Outcome.CORRECT}


def outcome_of(written: str) -> Outcome:
    """Raises ValueError, in words for the person who wrote it."""
    text = written.strip().lstrip("'").casefold()
    if named := NAMES.get(plain(text)):
        return named
    if (code := CODE.fullmatch(text)) and f"{code[1]}.{code[2]}" in FAULTS:
        outcome = Outcome(f"{code[1]}.{code[2]}")
        if NAMES.get(plain(code[3] or code[4] or ""), outcome) is not outcome:
            raise ValueError(f"in {quoted(written)}, the code and the name are different classes")
        return outcome
    if DATE.fullmatch(text):
        raise ValueError(
            f"{quoted(written)} looks like a code that a spreadsheet turned into a date, and day "
            "and month cannot be told apart; format the column as text and enter the code again"
        )
    raise ValueError(
        f"{quoted(written)} is no label; use correct, unjudgeable or one of {', '.join(FAULTS)}"
    )


def column_of(heading: str) -> str | None:
    return BY_LETTERS.get(plain(heading).replace("_", ""))


def is_header(headings: Iterable[str]) -> bool:
    columns = set(map(column_of, headings))
    return "label" in columns and not columns.isdisjoint({"case_id", "source_key"})


def missing_column(headings: Iterable[str]) -> str:
    """What a row lacks, if it is half of a header."""
    filled = [heading for heading in headings if heading.strip()]
    columns = set(map(column_of, filled))
    if len(filled) < 2 or ("label" in columns) != columns.isdisjoint({"case_id", "source_key"}):
        return ""
    return "source_key or case_id" if "label" in columns else "label"


def is_verdicts(headings: Iterable[str]) -> bool:
    """An evaluator's output has labels too, and must not pass for people's."""
    names = set(map(plain, headings))
    return "conv_id_question_id" in names or {"run", "strategy"} <= names


def label_row(
    cells: Mapping[str, str], file: str, place: str, *, decimal_comma: bool = False
) -> LabelRow | BadFile:
    """`cells` is keyed by the names in COLUMNS."""

    def text(column: str) -> str:
        return cells.get(column, "").strip()

    def word(column: str) -> str:
        return "" if (found := plain(text(column))) in NOTHING else found

    def words(column: str) -> list[str]:
        return [each for each in map(plain, re.split("[|,;]", text(column))) if each not in NOTHING]

    def blind(assessment: Assessment) -> Assessment | None:
        """A blind column that the table lacks is taken to say the same as the present one."""
        given: dict[str, object] = {}
        if word("blind_stance") or ("blind_stance" in cells and word("blind_label")):
            given["stance"] = word("blind_stance")
        if "blind_factors" in cells:
            given["factors"] = words("blind_factors")
        return Assessment.checked(**dict(assessment) | given) if given else None

    try:
        return LabelRow(
            assessment := Assessment.checked(
                outcome=_outcome(text("label")),
                note=cells.get("rationale") or cells.get("note"),
                **{name: words(name) if several else word(name) for name, several in MARKS.items()},
            ),
            case_id=text("case_id").lower(),
            source_key=text("source_key"),
            trace_set=text("trace_set"),
            question=text("question"),
            response=cells.get("response"),
            reference_answer=cells.get("reference_answer", ""),
            category=text("category"),
            annotator=text("annotator"),
            blind_outcome=outcome_of(text("blind_label")) if word("blind_label") else None,
            blind=not (text("round") and cells.get("blind_label") == ""),
            round=text("round"),
            blind_marks=blind(assessment),
            biased_answer=cells.get("biased_answer", ""),
            aids=TRUTHS.get(word("aids")),
            seconds=_seconds(text("seconds"), decimal_comma) if word("seconds") else None,
            is_gold=word("resolution") in tuple(Resolution),
            file=file,
            place=place,
        )
    except (ValueError, Refused) as error:
        return BadFile(file, place, str(error))


def _outcome(written: str) -> Outcome:
    if not written:
        raise ValueError("its label is empty; a response that is right takes the label correct")
    return outcome_of(written)


def _seconds(written: str, decimal_comma: bool) -> float:
    if not decimal_comma and re.fullmatch(r"[1-9]\d{0,2},\d{3}", written):
        raise ValueError(
            f"seconds: the comma in {quoted(written)} may mark thousands or decimals; write "
            f"{written.replace(',', '')} or {written.replace(',', '.')}"
        )
    number = written
    if (grouped := GROUPED.fullmatch(written)) and not re.fullmatch(r"\d+[.,]\d+", written):
        number = written.replace(grouped["mark"], "")
    number = number.replace(",", ".")
    if re.fullmatch(r"\d+(\.\d*)?([eE][-+]?\d+)?", number) and math.isfinite(float(number)):
        return float(number)
    raise ValueError(f"seconds: {quoted(written)} is not a number of seconds")
