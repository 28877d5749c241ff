"""What a diagnosis and a comparison share: findings from files, shown as text or as a page."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from html import escape
from itertools import chain, zip_longest

from annotations.core.batches import by_key
from annotations.core.facts.paths import FactPaths
from annotations.core.facts.search import Passage, Passages, share_in
from annotations.core.facts.words import LONGEST_SOUGHT
from annotations.core.records import ADVERSARIAL, CaseRecord
from annotations.core.same_question import number_questions
from annotations.core.taxonomy import Stage
from diagnostics.analysis.cases import TracedCase, TracedSet
from diagnostics.core.diagnosis import TRACER
from diagnostics.core.evaluators import tracer
from diagnostics.core.evaluators.tracer.answer_check import check_answer
from diagnostics.core.report.layout import Provenance, Section
from diagnostics.core.report.render.text import section_text
from diagnostics.core.report.rows import (
    NamedCase,
    ReportCase,
    ReportRun,
    Rows,
    Selection,
    Subject,
    fits,
    unplaced,
)
from diagnostics.core.report.statistics.findings import Findings

NO_PASSAGE = Passage("", "")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
NOTEBOOK_CASES = 10
PAGE_BYTES = 12_000_000
STYLESHEETS = ("tokens.css", "site.css", "report.css", "trace.css", "opened.css")


class Entry:
    """A case of a file, after its counterpart where two files are compared."""

    def __init__(self, *cases: TracedCase, id: int | None = None) -> None:
        self.cases, self.id, case = cases, id, cases[-1]
        change = "  " + " → ".join(each.outcome for each in cases) if cases[1:] else ""
        self.title = f"{case.key}{change}  {case.question} ({case.reference_answer})"

    @cached_property
    def differing(self) -> tuple[str, Passage, Passage]:
        """The step, and each side's most pertinent memory that only it retrieved or else kept."""
        before, after = (FactPaths(each.record) for each in self.cases)
        for step in ("retrieved", "kept"):
            old, new = getattr(before.search, step), getattr(after.search, step)
            if old is not None and new is not None and (_only(old, new) or _only(new, old)):
                return step, _closest(_only(old, new), before), _closest(_only(new, old), after)
        return "", NO_PASSAGE, NO_PASSAGE


Groups = Mapping[str, Sequence[Entry]]


def path_of(record: CaseRecord, stage: str | None) -> dict[str, str]:
    """What was said, and what became of it around the stage that lost it."""
    case = FactPaths.of(record)
    search, paths = case.search, case.behind(check_answer(record).missed)
    path = min(paths, key=lambda each: each.lost_at or Stage.UTILIZATION, default=None)

    def line(among: Passages, holders: list[Passage] | None = None) -> str:
        if not among:
            return "(not recorded)" if among is None else "(nothing)"
        closest = _closest(holders or among, case).text
        return f"not found; closest: {closest}" if holders == [] else closest

    written = line(search.extracted, path.writes if path else None)
    kept = line(search.kept, path.memories if path else None)
    stored = kept if search.kept is not None or record.trace.memories is None else written
    came_back = line(search.retrieved, path.hits if path else None)
    around = {
        "1": {"stored": stored},
        "2": {"written": written, "stored": stored},
        "3": {"stored": stored, "came back": came_back},
    }
    later = {"came back": came_back, "response": " ".join(record.response.split())}
    return {"said": line(search.said), **around.get(stage or "", later)}


def _only(own: list[Passage], other: list[Passage]) -> list[Passage]:
    texts = {each.text for each in other}
    return [each for each in own if each.text not in texts]


def _closest(among: Passages, case: FactPaths) -> Passage:
    reference, search = case.reference, case.search

    def bearing(passage: Passage) -> float:
        facts = (*reference.facts, *reference.reasons)
        held = sum(share_in(fact, passage) for fact in facts if search.bears_on(fact, passage))
        return held + search.question.overlap(passage.text)

    best = max(among or (), key=bearing, default=NO_PASSAGE)
    sentences = _SENTENCE_END.split(" ".join(best.text[:LONGEST_SOUGHT].split()))
    start = max(range(len(sentences)), key=lambda n: bearing(best._replace(text=sentences[n])))
    return best._replace(text=("… " if start else "") + " ".join(sentences[start:]))


class Result(ABC):
    title: str

    @abstractmethod
    def section(self) -> Section: ...

    @abstractmethod
    def groups(self) -> Groups: ...

    def html(self) -> str:
        """One self-contained page, on which each case opens side by side."""
        return self._page(None)

    def __str__(self) -> str:
        return section_text(self.section())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        page = escape(self._page(NOTEBOOK_CASES))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'

    def _page(self, most: int | None) -> str:
        # Django's template engine takes a tenth of a second to load.
        from diagnostics.document import rendered, report_html

        section, groups = self.section(), self.groups()
        entries = [entry for own in groups.values() for entry in own[:most]]
        lists = {each: [e for e in entries if is_behind(each, e)] for each in section.selections()}
        mentions, room = Counter(chain(*lists.values())), PAGE_BYTES
        cases: dict[str, str] = {}
        links: dict[str | Selection, str] = {}
        # The examples come first, then each group and class in turn, and a few for each figure.
        named = {case.case_id for each in section.patterns.values() for case in each.examples}
        examples = [e for e in entries if e.title in section.excerpts or str(e.id) in named]
        queues = [own[:most] for own in groups.values()] + [own[:3] for own in lists.values()]
        queues += by_key((tuple(case.outcome for case in e.cases), e) for e in entries).values()
        for entry in dict.fromkeys(filter(None, chain(examples, *zip_longest(*queues)))):
            link = links[entry.title] = links[str(entry.id)] = f"#at-{len(cases)}"
            cases[link] = rendered("analysis/case.html", entry=entry, link=link)
            listed = mentions[entry] * f'<li><a href="{link}">{escape(entry.title)}</a></li>'
            if (room := room - len((cases[link] + listed).encode())) < 0:
                break
        listings, parts = (
            [(key, own, [e for e in own if e.title in links]) for key, own in each.items() if own]
            for each in (lists, groups)
        )
        links |= {key: f"#list-{n}" for n, (key, _, held) in enumerate(listings) if held}
        more = {"groups": parts, "lists": listings, "links": links, "most": most}
        provenance, template = Provenance(section.title, ()), "analysis/cases.html"
        page = report_html(self.title, provenance, [section], template, STYLESHEETS, **more)
        # The cases go in last, because each level of a template copies all that it holds.
        return re.sub(r"<!--(#at-\d+)-->", lambda place: cases[place[1]], page)


def is_behind(selection: Selection, entry: Entry) -> bool:
    """A change counts a case only if just one of its two sides has the verdict."""
    if selection.pattern:
        return entry.id in selection.ids
    last = entry.cases[-1]
    if not selection.admits(last.dialogue, last.fate):
        return False
    category, wanted = last.category, selection.category
    counted = category != ADVERSARIAL if wanted is None else category == wanted
    said = (c.outcome if c.recorded or c.error else unplaced(c.outcome) for c in entry.cases)
    return counted and sum(fits(selection.verdict, each) for each in said) == 1


def findings_in(sets: Mapping[str, TracedSet]) -> Findings:
    """A case's id is its place among those of all the sets, which must have one checker."""
    owners = [name for name, each in sets.items() for _ in each.cases]
    traced = [case for each in sets.values() for case in each.cases]
    answering = {owners[pk] for pk, case in enumerate(traced) if case.answered or case.error}
    cases = [
        ReportCase(
            pk,
            owners[pk],
            case.category,
            gold="",
            recorded=case.recorded,
            reference_length=len(case.reference_answer),
            response_length=len(case.response),
            answered=case.answered,
            failed=not case.answered and owners[pk] in answering,
            dialogue=case.dialogue,
        )
        for pk, case in enumerate(traced)
    ]
    [checker] = {each.checked_by for each in sets.values()}
    run = ReportRun(
        name=TRACER,
        strategy=TRACER,
        method=f"the tracer strategy (tracer version {tracer.VERSION})",
        checked_by=checker,
        verdicts=lambda: {pk: case.outcome for pk, case in enumerate(traced)},
        cost=0,
        caveats=tuple(dict.fromkeys(said for each in sets.values() for said in each.caveats)),
        scores=lambda: {pk: c.score for pk, c in enumerate(traced) if c.score is not None},
    )
    rows = Rows(
        cases=cases,
        setups=dict.fromkeys(sets, ()),
        run=run,
        runs=lambda: [run],
        questions=lambda: number_questions(
            (owners[pk], case.question, case.reference_answer, case.key, pk)
            for pk, case in enumerate(traced)
        ),
        named=lambda ids: [
            NamedCase(case_id=str(pk), source_key=traced[pk].key, question=traced[pk].question)
            for pk in ids
        ],
        facts=lambda own, _: {case.id: traced[case.id].fate for case in own},
    )
    name = " and ".join(sets)
    subject = Subject(study=name, trace_set=None, release=None, filters=(), illustrative=False)
    return Findings(subject, rows)
