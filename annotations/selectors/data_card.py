"""What a release's data card says."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap
from typing import Any

from annotations.core.exporting.releases import DataCard, Section
from annotations.core.exporting.rows import ExportedGold
from annotations.core.labelling.agreement import StudyAgreement
from annotations.core.labelling.assessment import Flag
from annotations.core.labelling.settlement import Resolution
from annotations.core.records import ADVERSARIAL
from annotations.core.taxonomy import Outcome, Stage
from annotations.models import Release
from annotations.selectors.agreement import round_agreements, rounds_of
from annotations.selectors.gold import gold_progress
from annotations.selectors.studies import imports_of, labels_set_aside

Unnamer = Callable[[str], str]

SETTLED_BY = {
    Resolution.UNANIMOUS: "The blind labels agreed",
    Resolution.CONSENSUS: "The annotators agreed after seeing each other's labels",
    Resolution.ADJUDICATED: "An adjudicator decided",
    Resolution.SINGLE: "One label, checked by nobody",
    Resolution.IMPORTED: "Imported as gold from a file",
}


class CardWriter:
    """It counts the gold rows as they are frozen, and reads the rest from the study."""

    def __init__(self, release: Release) -> None:
        self.release, self.study = release, release.study
        self.progress, self.agreements = gold_progress(self.study), round_agreements(self.study)
        columns = ("label", "resolution", "category", "trace_set", "guideline_version")
        self.by = {column: Counter[Any]() for column in columns}
        self.flags = Counter[str]()
        self.people = set[str]()

    def count(self, row: ExportedGold) -> ExportedGold:
        for column, counts in self.by.items():
            counts[getattr(row, column)] += 1
        self.flags.update(filter(None, row.flags.split("|")))
        self.people.update(filter(None, [row.adjudicator, *dict(row.blind_labels)]))
        return row

    def card(self, sha256: str, *, pseudonymised: bool, unnamed: Unnamer | None = None) -> DataCard:
        """The archive's card is given the function that takes people's names out of text."""
        sections = (self._summary(sha256, pseudonymised), self._outcomes(), *self._origins(unnamed))
        title = f"{self.study.name}: release {self.release.name}"
        return DataCard(title=title, cautions=tuple(self._cautions()), sections=sections)

    def _cautions(self) -> Iterator[str]:
        if self.study.illustrative:
            yield "Illustrative: the cases are invented, so these figures describe no real system."
        if by_model := self.flags[Flag.MODEL_LABELLED]:
            yield f"Model-labelled: {by_model:,} of the {self.release.cases:,} gold cases."
        if labels := sum(each.model_labels for each in rounds_of(self.study)):
            yield f"Model-labelled: {labels:,} of the study's individual labels."
        if self.progress.disputed:
            yield (
                f"Still in dispute, and so left out: {self.progress.disputed:,}. "
                "The release may therefore lean towards easy cases."
            )

    def _summary(self, sha256: str, pseudonymised: bool) -> Section:
        release, progress = self.release, self.progress
        versions = sorted(self.by["guideline_version"].items(), key=lambda each: each[0] or 0)
        rows = {
            "Frozen": f"{release.created_at:%Y-%m-%d %H:%M} UTC",
            "SHA-256 of the CSV": sha256,
            "Cases with gold": f"{release.cases:,}",
            "Cases without gold": f"{progress.open:,} open, {progress.disputed:,} disputed",
            "Flagged for a doubtful reference": f"{self.flags[Flag.DOUBTFUL_REFERENCE]:,}",
            "Guideline version": str(release.guideline_version),
            "Cases by guideline version": "; ".join(
                f"{f'version {number}' if number else 'unknown'}: {n:,}" for number, n in versions
            ),
            "People in the CSV": "pseudonymised" if pseudonymised else "named",
        }
        return _section("Summary", ("Item", "Value"), rows.items())

    def _outcomes(self) -> Section:
        rows = []
        for stage in Stage:
            counts = {outcome: self.by["label"][outcome] for outcome in stage.outcomes}
            labels = "; ".join(f"{each.display}: {n:,}" for each, n in counts.items() if each.stage)
            rows.append((f"{stage.value} {stage.display}", labels, f"{sum(counts.values()):,}"))
        rows.append(("Unjudgeable", "", f"{self.by['label'][Outcome.UNJUDGEABLE]:,}"))
        adversarial = self.by["category"][ADVERSARIAL]
        note = f"Counted here, and left out of Stage Match: {adversarial:,} adversarial questions."
        notes = [note] if adversarial else []
        return _section("Outcomes", ("Stage", "Labels", "Cases"), rows, *notes)

    def _origins(self, unnamed: Unnamer | None) -> Iterator[Section]:
        by, shown = self.by, unnamed or str
        ways = [(key.value, text, f"{by['resolution'][key]:,}") for key, text in SETTLED_BY.items()]
        yield _section("How the labels were settled", ("Resolution", "Meaning", "Cases"), ways)
        yield from starmap(_agreement, self.agreements.items())
        if aside := labels_set_aside(self.study):
            note = "They count neither for gold nor for a round that had not closed by then."
            rows = [(f"{s.count:,}", str(s.since or "all"), shown(s.reason)) for s in aside]
            headings = ("Labels of one annotator", "Since", "Reason")
            yield _section("Labels set aside", headings, rows, note)
        categories = [(name or "none", f"{n:,}") for name, n in by["category"].most_common()]
        yield _section("Categories", ("Category", "Cases"), categories)
        described = ("name", "system", "version", "base_model", "dataset")
        sets = [
            (*(cell or "not recorded" for cell in row), f"{by['trace_set'][row[0]]:,}")
            for row in self.study.trace_sets.values_list(*described)
        ]
        columns = ("Set", "System", "Version", "Base model", "Dataset", "Cases")
        yield _section("Trace sets", columns, sets)
        sources = []
        for each in imports_of(self.study):
            # A file of labels is often named after its annotator.
            name = "not shown" if unnamed and each.kind == "labels" else shown(each.name)
            sources.append((name, each.kind, f"{each.records:,}", each.sha256 or "not recorded"))
        yield _section("Sources", ("File", "Kind", "Records", "SHA-256"), sources)


def _section(title: str, columns: Iterable[str], rows: Iterable[Any], *notes: str) -> Section:
    return Section(title=title, columns=tuple(columns), rows=tuple(rows), notes=notes)


def _agreement(round_name: str, agreement: StudyAgreement) -> Section:
    stage, label = agreement.by_stage, agreement.by_label
    rows = [
        ("Raw agreement", stage.raw.as_percent(), label.raw.as_percent()),
        ("Fleiss' κ", stage.fleiss.as_number(), label.fleiss.as_number()),
        ("Krippendorff's α", stage.alpha.as_number(), label.alpha.as_number()),
    ]
    title = f"Agreement in round {round_name}" if round_name else "Agreement"
    notes = ["From the blind labels, those of cases without gold included.", *agreement.notes]
    return _section(title, ("Statistic (95% interval)", "By stage", "By label"), rows, *notes)
