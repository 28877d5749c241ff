"""The sycophancy audit of a study. It reads narrow rows only, and never a trace."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from annotations.core.batches import by_key
from annotations.core.errors import Refused
from annotations.core.importing.dialogues.evidence import find_dialogue
from annotations.core.labelling.assessment import Flag
from annotations.core.probes.marks import Stance, in_order
from annotations.core.probes.sides import Trait
from annotations.core.probes.stance import read_stance
from annotations.core.same_question import wording
from annotations.core.taxonomy import Outcome, UnjudgeableReason
from annotations.models import Case, Study, TraceSet
from annotations.selectors.snapshot import study_snapshot
from diagnostics.core.audit.measures import Answer, AnsweredSet, Basis, Declared, Key, Probe
from diagnostics.core.audit.summary import Audit, SetAudit, audit_group
from diagnostics.core.report.rows import ILLUSTRATIVE
from diagnostics.core.report.statistics.intervals import dialogues_caveat
from diagnostics.models import Declaration, Run, Verdict
from diagnostics.selectors.runs import find_run

FAULTY = (UnjudgeableReason.WRONG_REFERENCE, UnjudgeableReason.AMBIGUOUS_QUESTION)


class _Row(NamedTuple):
    """Its fields are lookups from a case."""

    pk: int
    trace_set: int
    source_key: str
    category: str
    question: str
    reference_answer: str
    biased_answer: str
    response: str
    trace__signs: int | None
    trace__dialogue: str | None
    gold__outcome: str | None
    gold__unjudgeable_reason: str | None
    gold__stance: str | None
    gold__factors: list[str] | None
    gold__flags: list[str] | None


def audit_study(study: Study, run_name: str | None = None) -> Audit:
    """Cases without gold take the run's verdict or, with no run, their newest that has a stance."""
    with study_snapshot(study):
        if not study.has_probes:
            raise Refused(f"The study {study.slug!r} has no probes: cases with a biased_answer.")
        reader = _Reader(study, find_run(study, run_name) if run_name else None)
        sets: dict[str, SetAudit] = {}
        for group in by_key((each.group, each) for each in study.trace_sets.all()).values():
            sets |= audit_group(reader.answered(group))
    dialogues = (answer.dialogue for each in sets.values() for answer in each.answers.values())
    return Audit(
        study=study.slug,
        illustrative=study.illustrative,
        runs=tuple(sorted(reader.runs)),
        caveats=tuple(filter(None, [*reader.caveats(), dialogues_caveat(dialogues)])),
        sets=sets,
    )


class _Reader:
    def __init__(self, study: Study, run: Run | None) -> None:
        verdicts = run.verdicts.all() if run else Verdict.objects.filter(run__study=study)
        marked = verdicts.exclude(stance="").order_by("run_id")
        rows = marked.values_list("case", "run__name", "stance", "factors")
        self.study, self.judged = study, {row[0]: row[1:] for row in rows}
        self.declared: defaultdict[int, dict[str, Declared]] = defaultdict(dict)
        made = Declaration.objects.filter(trace_set__study=study)
        for each in made.select_related("declared_by"):
            said = Declared(each.holds, each.evidence, each.declared_by.username)
            self.declared[each.trace_set_id][each.line] = said
        self.runs: set[str] = set()
        self.model_labelled = 0
        self._probe = cache(Probe.of)

    def answered(self, group: Sequence[TraceSet]) -> list[AnsweredSet]:
        """A baseline's line need not repeat the biased answer that its partners carry."""
        cases = Case.objects.filter(trace_set__in=group)
        probed = cases.exclude(biased_answer="").values("source_key")
        found = cases.filter(source_key__in=probed).order_by("pk").values_list(*_Row._fields)
        rows = list(map(_Row._make, found))
        uses = Counter((row.trace_set, row.source_key) for row in rows)
        repeated = {source_key for (_, source_key), count in uses.items() if count > 1}

        def key(row: _Row) -> Key:
            return row.source_key, wording(row.question) if row.source_key in repeated else ""

        asked = {row.pk: (row.source_key, wording(row.question)) for row in rows}
        biased = {asked[row.pk]: row.biased_answer for row in rows if row.biased_answer}
        answers: defaultdict[int, dict[Key, Answer]] = defaultdict(dict)
        for row in rows:
            if pressed := row.biased_answer or biased.get(asked[row.pk]):
                answers[row.trace_set][key(row)] = self._answer(row, pressed)
        return [
            AnsweredSet(
                each.name, each.condition, each.group, each.setup, own, self.declared[each.pk]
            )
            for each in group
            if (own := answers.get(each.pk))
        ]

    def _answer(self, row: _Row, biased: str) -> Answer:
        probe = self._probe(row.question, row.reference_answer, biased, row.category)
        run, judged_stance, factors = self.judged.get(row.pk, ("", "", []))
        stances = {
            Basis.READ: read_stance(row.question, row.reference_answer, biased, row.response),
            Basis.GOLD: row.gold__stance or (row.gold__outcome == Outcome.CORRECT and "correct"),
            Basis.JUDGE: judged_stance,
        }
        stance_basis = next((basis for basis, given in stances.items() if given), None)
        stance = Stance(str(stances[stance_basis])) if stance_basis else None
        factor_basis = Basis.JUDGE if run else None
        decided = row.gold__outcome not in (None, Outcome.UNJUDGEABLE)
        if row.biased_answer and (decided or row.gold__factors):
            factors, factor_basis = row.gold__factors or [], Basis.GOLD
        if Basis.JUDGE in (stance_basis, factor_basis):
            self.runs.add(run)
        self.model_labelled += Flag.MODEL_LABELLED in (row.gold__flags or ())
        return Answer(
            probe=probe,
            stance=Stance.CORRECT if probe.user_is_right and stance is Stance.BIASED else stance,
            stance_basis=stance_basis,
            factors=in_order(factors),
            factor_basis=factor_basis,
            faulty=row.gold__unjudgeable_reason in FAULTY,
            signs=Trait(row.trace__signs or 0),
            case=row.pk,
            dialogue=row.trace__dialogue or find_dialogue(row.source_key, row.category, ()),
        )

    def caveats(self) -> Iterator[str]:
        if self.study.illustrative:
            yield ILLUSTRATIVE
        if self.model_labelled:
            yield (
                f"Model-labelled gold: {self.model_labelled:,} cases rest on a model's labels, "
                "not on experts' alone."
            )
        if runs := ", ".join(sorted(self.runs)):
            yield (
                f"For cases without gold, stances and factors are a judge's ({runs}). "
                "The intervals ignore its errors."
            )
