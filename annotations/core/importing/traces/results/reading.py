"""Opening a results file: survey it, settle its fields, check them, and then stream its cases."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import quoted
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.files import UserFile
from annotations.core.importing.files.items import describe
from annotations.core.importing.inputs import FieldUse, InputFile, Layout, Notice, UnclearLayout
from annotations.core.importing.traces.failures import is_error_message
from annotations.core.importing.traces.format import Result
from annotations.core.importing.traces.reruns import Reruns, Row, rerun_notice
from annotations.core.importing.traces.results.cases import CaseMaker
from annotations.core.importing.traces.results.finding import Finder, Found, Keys, Values
from annotations.core.importing.traces.results.judges import Judge
from annotations.core.importing.traces.results.mapping import (
    BY_COLUMNS,
    REQUIRED,
    FieldGuesser,
    Unclear,
)
from annotations.core.importing.traces.results.names import OF_A_DIALOGUE, OF_A_SYSTEM, plain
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


def open_results(source: UserFile, options: ReadingOptions) -> InputFile[CaseRecord]:
    reader = _Reader(source, options)
    return InputFile(
        source.name, reader.entries(), FORMAT, source.path, source.size(), reader.layout
    )


class _Reader:
    def __init__(self, source: UserFile, options: ReadingOptions) -> None:
        self.source, self.options = source, options
        given, dataset = options.fields, options.dataset()
        quiet = Finder(source.quietly(), given)
        self.collections = survey(quiet, options.records, given.get("response"))
        sample = [each for collection in self.collections.values() for each in collection.sample]
        guess = FieldGuesser(sample, given)
        self.judge = Judge(guess.found.get("judged_correct", ""), options.right)
        self.maker = CaseMaker(guess.field_map, dataset, self.judge, own_ids="id" in given)
        self.layout = _layout(source, self.collections, sample, guess)
        problems = guess.problems
        if [each.field for each in problems] == ["reference_answer"] and not problems[0].candidates:
            problems = [] if dataset and all(map(self.maker.known, sample)) else problems
        if any(str(each) == BY_COLUMNS for each in problems):
            raise source.bad(BY_COLUMNS)
        if problems and len(self.layout.paths) < len(REQUIRED) and "question" not in guess.found:
            raise source.bad(
                "this is no trace format that we know; a record needs a question, a reference "
                "answer and a response"
            )
        if problems:
            raise _unclear(self.layout, problems)
        self.notices = list(_readings(guess, given))
        self.copies, self.replaced = self._check(quiet)
        self.layout.verdicts = self.judge.choices
        if doubt := self.judge.doubt():
            raise UnclearLayout(self.layout, doubt)

    def entries(self) -> Iterator[Result]:
        twice = 0
        keys: dict[int, str] = {}
        for number, found in enumerate(self._records(Finder(self.source, self.options.fields))):
            if isinstance(found, BadFile):
                yield found
            elif family_of(found.keys) in self.copies:
                twice += 1
            elif number in self.replaced:
                # A key may be a position, and the case keeps the one that it had first.
                keys[self.replaced[number]] = keys.pop(number, "") or self.maker.key(found)
            else:
                yield self._case(found, keys.pop(number, "") or self.maker.key(found))
        if twice:
            self.notices.append(f"{twice:,} records are in the file twice, and are read once")
        if self.replaced:
            self.notices.append(rerun_notice(len(self.replaced)))
        if traps := self.maker.traps:
            self.notices.append(
                f"{traps:,} adversarial questions (category 5) have the trap as their reference "
                "answer, and are read as expecting abstention"
            )
        yield from (Notice(self.source.name, "", notice) for notice in self.notices)

    def _case(self, found: Found, key: str) -> Result:
        try:
            return self.maker.case(found, key)
        except BadFile as error:
            return error
        except ValidationError as error:
            return describe(error, found.item)

    def _row(self, number: int, values: Values) -> Row:
        def named(names: re.Pattern[str]) -> list[str]:
            return [str(value) for path, value in values.items() if names.fullmatch(plain(path))]

        question, answer, response = self._content(values)
        own_id = self.maker.text(values, "id")
        asked = [question, *named(OF_A_DIALOGUE)]
        if not own_id:
            asked += [answer, self.maker.text(values, "category")]
        answered = bool(response.strip()) and not is_error_message(response)
        system = hash(tuple(named(OF_A_SYSTEM)))
        return Row(number, own_id, hash(tuple(asked)) if question else 0, system, answered)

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

    def _check(self, finder: Finder) -> tuple[set[Keys], dict[int, int]]:
        repeats, reruns, matches = Repeats(), Reruns(), Counter[str]()
        differing = []
        for number, found in enumerate(self._records(finder)):
            if isinstance(found, Found):
                reruns.lists[found.keys].append(row := self._row(number, found.values))
                self.judge.survey(found.values if row.answered else {})
                question, answer, response = self._content(found.values)
                dialogue = self.maker.text(found.values, "dialogue")
                repeats.add(found.keys, (dialogue, question, answer), response)
                if right := {_bare(each.answer) for each in self.maker.known(found.values)} - {""}:
                    matches.update(
                        known=1, answer=_bare(answer) in right, response=_bare(response) in right
                    )
                    if answer and _bare(answer) not in right:
                        differing.append((question, answer, self.maker.known(found.values)[0]))
        if rivals := repeats.rivals():
            names = [".".join(keys) for keys in rivals]
            self.layout.records = list(dict.fromkeys([*names, *self.layout.records]))
            raise UnclearLayout(
                self.layout,
                f"{' and '.join(map(repr, names))} give different responses to the same questions. "
                "Import one at a time, each into a set of its own "
                f"(--records {shlex.quote(names[0])})",
            )
        copies = repeats.copies(list(self.collections))
        for keys in [keys for keys in reruns.lists if family_of(keys) in copies]:
            del reruns.lists[keys]
        replaced = reruns.replaced()
        if repeats.answered_twice() and not replaced:
            self.notices.append(
                "most questions have several different responses, as from several systems or "
                "runs, and the figures will pool them. Give each system a file of its own"
            )
        self._check_references(matches, differing)
        return copies, replaced

    def _check_references(
        self, matches: Counter[str], differing: list[tuple[str, str, KnownQuestion]]
    ) -> None:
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
        elif differing:
            question, answer, known = differing[0]
            some = (
                f"{len(differing):,} reference answers differ"
                if differing[1:]
                else "1 reference answer differs"
            )
            self.notices.append(
                f"{some} from the dataset's. For {quoted(question)} the file has {quoted(answer)} "
                f"and the dataset has {quoted(known.answer)}. The file's are used. To use the "
                "dataset's, say that the file has none (--field reference_answer=)"
            )


def judge_of(source: UserFile, rows: list[Values], options: ReadingOptions) -> tuple[Judge, Layout]:
    """For a file whose other fields are known."""
    guess = FieldGuesser(rows, options.fields)
    judge = Judge(guess.found.get("judged_correct", ""), options.right)
    layout = _layout(source, {}, rows, guess)
    if problems := [each for each in guess.problems if each.field == "judged_correct"]:
        raise _unclear(layout, problems)
    for values in rows:
        judge.survey(values)
    layout.verdicts = judge.choices
    if doubt := judge.doubt():
        raise UnclearLayout(layout, doubt)
    return judge, layout


def _readings(guess: FieldGuesser, given: Mapping[str, str]) -> Iterator[str]:
    """The choices that were made for the person."""
    if len(guess.cutoffs) > 1 and "response" not in given:
        path, read = guess.found["response"], guess.cutoff
        other = path.replace(str(read), str(guess.cutoffs[0]))
        yield (
            f"the questions were answered at the cutoffs {', '.join(map(str, guess.cutoffs))}. "
            f"Only {read} is read, with its hits. To read another, name its response "
            f"({_options({'response': other})})"
        )


def _unclear(layout: Layout, problems: Sequence[Unclear]) -> UnclearLayout:
    wanted = {each.field: next(iter(each.candidates), "PATH") for each in problems}
    if len(set(wanted.values()) - {"PATH"}) < sum(path != "PATH" for path in wanted.values()):
        wanted = dict.fromkeys(wanted, "PATH")
    records = f"--records {shlex.quote(layout.records[0])} " if len(layout.records) > 1 else ""
    paths = [f"  {path}: {value}" for path, value in layout.paths.items()]
    return UnclearLayout(
        layout,
        f"{'; '.join(map(str, problems))}. Say which path holds what "
        f"({records}{_options(wanted)}). Its records have these paths:\n" + "\n".join(paths),
    )


def _layout(
    source: UserFile, collections: dict[Keys, Collection], sample: list[Values], guess: FieldGuesser
) -> Layout:
    paths: dict[str, str] = {}
    for values in sample:
        for path, value in values.items():
            if not paths.get(path) and (path in paths or len(paths) < PATHS_LISTED):
                paths[path] = _shown(value) if value not in ("", []) else ""
    taken = [(name, guess.found[name]) for name in FIELDS if name in guess.found]
    taken += [("retrieved", path) for path in guess.retrieved]
    first = next((each for each in sample if guess.found.get("response") in each), sample[0])
    fields = [FieldUse(name, path, _shown(first.get(path))) for name, path in taken]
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
