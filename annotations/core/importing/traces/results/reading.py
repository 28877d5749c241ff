"""Opening a results file: survey it, settle its fields, check them, and then stream its cases."""

import json
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import quoted
from annotations.core.importing.files import Source
from annotations.core.importing.files.validation import describe
from annotations.core.importing.inputs import FieldUse, InputFile, Layout, Notice, UnclearLayout
from annotations.core.importing.traces.format import Result
from annotations.core.importing.traces.results.cases import CaseMaker
from annotations.core.importing.traces.results.finding import Finder, Found, Keys, Values
from annotations.core.importing.traces.results.mapping import (
    BY_COLUMNS,
    REQUIRED,
    Proposal,
    Unclear,
)
from annotations.core.importing.traces.results.options import FIELDS, ReadingOptions
from annotations.core.importing.traces.results.survey import (
    Collection,
    Repeats,
    family_of,
    is_under,
    survey,
)
from annotations.core.records import CaseRecord

FORMAT = "a harness's results"
PATHS_LISTED = 60
NEARLY_ALL = 0.9


def open_results(source: Source, options: ReadingOptions) -> InputFile[CaseRecord]:
    reader = _Reader(source, options)
    return InputFile(
        source.name, reader.entries(), FORMAT, source.path, source.size(), reader.layout
    )


class _Reader:
    def __init__(self, source: Source, options: ReadingOptions) -> None:
        self.source, self.options = source, options
        given, dataset = options.fields, options.dataset()
        quiet = Finder(source.quietly(), given.get("question"))
        self.collections = survey(quiet, options.records, given.get("response"))
        sample = [each for collection in self.collections.values() for each in collection.sample]
        proposal = Proposal(sample, given)
        self.maker = CaseMaker(proposal.field_map, dataset, own_ids="id" in given)
        self.layout = _layout(source, self.collections, sample, proposal)
        problems = proposal.problems
        if [each.field for each in problems] == ["reference_answer"] and not problems[0].candidates:
            problems = [] if dataset and all(map(self.maker.known, sample)) else problems
        if any(str(each) == BY_COLUMNS for each in problems):
            raise source.bad(BY_COLUMNS)
        if problems and len(self.layout.paths) < len(REQUIRED) and "question" not in proposal.found:
            raise source.bad(
                "this is no trace format that we know; a record needs a question, a reference "
                "answer and a response"
            )
        if problems:
            raise self._unclear(problems)
        self.notices = [
            f"{path} was not read, since it is not clearly a judge's yes or no. If it is, name it "
            f"as the verdict ({_options({'judged_correct': path})})"
            for path in proposal.unread[:1]
        ]
        self.copies, self.doubled = self._check(quiet)

    def entries(self) -> Iterator[Result]:
        seen: set[int] = set()
        twice = 0
        for found in self._records(Finder(self.source, self.options.fields.get("question"))):
            if isinstance(found, BadFile):
                yield found
                continue
            repeated = family_of(found.keys) in self.copies
            own_id = self.maker.text(found.values, "id")
            if not repeated and (own_id or found.keys in self.doubled):
                mark = hash((found.keys, own_id, *self._content(found.values)))
                repeated = mark in seen
                seen.add(mark)
            twice += repeated
            try:
                yield from [] if repeated else [self.maker.case(found)]
            except BadFile as error:
                yield error
            except ValidationError as error:
                yield describe(error, found.item)
        if twice:
            self.notices.append(f"{twice:,} records are in the file twice, and are read once")
        if traps := self.maker.traps:
            self.notices.append(
                f"{traps:,} adversarial questions (category 5) have the trap as their reference "
                "answer, and are read as expecting abstention"
            )
        yield from (Notice(self.source.name, "", notice) for notice in self.notices)

    def _records(self, finder: Finder) -> Iterator[Found | BadFile]:
        for found in finder:
            if isinstance(found, BadFile) or (
                family_of(found.keys) in self.collections
                and is_under(found.keys, self.options.records)
            ):
                yield found

    def _content(self, values: Values) -> list[str]:
        return [
            self.maker.text(values, name) for name in ("question", "reference_answer", "response")
        ]

    def _check(self, finder: Finder) -> tuple[set[Keys], set[Keys]]:
        repeats, matches = Repeats(), Counter[str]()
        for found in self._records(finder):
            if isinstance(found, Found):
                question, answer, response = self._content(found.values)
                dialogue = self.maker.text(found.values, "dialogue")
                repeats.add(found.keys, (dialogue, question, answer), response)
                if right := {_bare(each.answer) for each in self.maker.known(found.values)} - {""}:
                    matches.update(
                        known=1, answer=_bare(answer) in right, response=_bare(response) in right
                    )
        if rivals := repeats.rivals():
            names = [".".join(keys) for keys in rivals]
            self.layout.records = list(dict.fromkeys([*names, *self.layout.records]))
            raise UnclearLayout(
                self.layout,
                f"{' and '.join(map(repr, names))} give different responses to the same questions. "
                "Import one at a time, each into a set of its own "
                f"(--records {shlex.quote(names[0])})",
            )
        if repeats.answered_twice():
            self.notices.append(
                "most questions have several different responses, as from several systems or "
                "runs, and the figures will pool them. Give each system a file of its own"
            )
        paths = self.maker.fields.paths
        if matches["answer"] < matches["response"] >= NEARLY_ALL * matches["known"]:
            answer, response = paths.get("reference_answer", "PATH"), paths["response"]
            raise UnclearLayout(
                self.layout,
                f"the references and the responses seem swapped: of {matches['known']:,} "
                f"questions, {response} has the dataset's reference answer for "
                f"{matches['response']:,}, and {answer} for {matches['answer']:,}. Exchange the "
                "two "
                f"({_options({'reference_answer': response, 'response': answer})})",
            )
        if "reference_answer" in paths and 2 * matches["answer"] < matches["known"]:
            self.notices.append(
                f"only {matches['answer']:,} of {matches['known']:,} reference answers are the "
                f"dataset's; check that {paths['reference_answer']} holds them"
            )
        return repeats.copies(list(self.collections)), repeats.doubled()

    def _unclear(self, problems: Sequence[Unclear]) -> UnclearLayout:
        wanted = {each.field: next(iter(each.candidates), "PATH") for each in problems}
        if len(set(wanted.values()) - {"PATH"}) < sum(path != "PATH" for path in wanted.values()):
            wanted = dict.fromkeys(wanted, "PATH")
        several = len(self.layout.records) > 1
        records = f"--records {shlex.quote(self.layout.records[0])} " if several else ""
        paths = [f"  {path}: {value}" for path, value in self.layout.paths.items()]
        return UnclearLayout(
            self.layout,
            f"{'; '.join(map(str, problems))}. Say which path holds what "
            f"({records}{_options(wanted)}). Its records have these paths:\n" + "\n".join(paths),
        )


def _layout(
    source: Source, collections: dict[Keys, Collection], sample: list[Values], proposal: Proposal
) -> Layout:
    paths: dict[str, str] = {}
    for values in sample:
        for path, value in values.items():
            if not paths.get(path) and (path in paths or len(paths) < PATHS_LISTED):
                paths[path] = _shown(value) if value not in ("", []) else ""
    taken = [(name, proposal.found[name]) for name in FIELDS if name in proposal.found]
    taken += [("retrieved", path) for path in proposal.retrieved]
    fields = [FieldUse(name, path, _shown(sample[0].get(path))) for name, path in taken]
    return Layout(source.name, [".".join(keys) for keys in collections if keys], paths, fields)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return quoted(value, 80)
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else f"{text[:80]}…"


def _options(paths: dict[str, str]) -> str:
    return " ".join(f"--field {shlex.quote(f'{name}={path}')}" for name, path in paths.items())


def _bare(answer: str) -> str:
    return " ".join(answer.casefold().split())
