"""Opening a results file: survey it, settle its fields, check them, and then stream its cases."""

import json
import pickle
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import quoted, references_differ
from annotations.core.importing.dialogues.entries import KnownQuestion
from annotations.core.importing.files import UserFile, limits, read_each, sheets
from annotations.core.importing.files.items import Keys
from annotations.core.importing.inputs import (
    FieldUse,
    InputFile,
    Layout,
    Notice,
    Result,
    UnclearLayout,
)
from annotations.core.importing.traces import reruns
from annotations.core.importing.traces.failures import is_error_message
from annotations.core.importing.traces.reruns import Lists, Row
from annotations.core.importing.traces.results import names
from annotations.core.importing.traces.results.cases import CaseMaker
from annotations.core.importing.traces.results.finding import Finder, Found, Values, family_of
from annotations.core.importing.traces.results.judges import Judge
from annotations.core.importing.traces.results.mapping import (
    BY_COLUMNS,
    FIELDS,
    REQUIRED,
    FieldGuesser,
    ReadingOptions,
    Unclear,
)
from annotations.core.importing.traces.results.names import ANSWER, OF_A_DIALOGUE, field_of, plain
from annotations.core.records import CaseRecord
from annotations.core.same_question import wording

FORMAT = "a harness's results"
PATHS_LISTED = 60
NEARLY_ALL = 0.9
NOTES_IN_MEMORY = 8 * limits.MB
SAMPLED = 200
MOST_SHAPES = 200
MOST_LISTS = 500
LONGEST_NOTED = 40
_FAILURES = re.compile(r"(?:fail|error|timed?_?out|unanswered)[a-z]*(?:_(?:qu|case|item)\w+)?")


def open_results(source: UserFile, options: ReadingOptions) -> InputFile[CaseRecord]:
    with SpooledTemporaryFile(NOTES_IN_MEMORY) as notes:
        reader = _Reader(source, options, notes)
    return replace(InputFile.of(source, FORMAT, reader.entries()), layout=reader.layout)


class _Reader:
    def __init__(self, source: UserFile, options: ReadingOptions, notes: IO[bytes]) -> None:
        self.source, self.options = source, options
        dataset = options.dataset()
        self.collections = _survey(Finder(source.quietly(), options.fields, options.records), notes)
        sample = [each for collection in self.collections.values() for each in collection.sample]
        guess = FieldGuesser(sample, options)
        self.maker = CaseMaker(guess, dataset)
        self.layout = _layout(source, self.collections, guess)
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
        self.notices = list(_readings(guess))
        self.namesakes: dict[int, str] = {}
        """By a record's number, what tells it from an earlier one with its id and its question."""
        self.copies, self.replaced = self._repeats(self._check(_noted(notes)))
        self._refuse_blocks(notes)
        self.maker.judge.settle(self.layout)

    def entries(self) -> Iterator[Result]:
        twice = 0
        keys: dict[int, str] = {}
        finder = Finder(self.source, self.options.fields, self.options.records)
        for number, found in enumerate(finder):
            if isinstance(found, BadFile):
                yield found
            elif family_of(found.keys) in self.copies:
                twice += 1
            elif family_of(found.keys) in self.collections:
                key = keys.pop(number, "") or self.maker.key(found) + self.namesakes.get(number, "")
                if number in self.replaced:
                    # A key may be a position, and the case keeps the one that it had first.
                    keys[self.replaced[number]] = key
                else:
                    yield from self._case(found, key)
        if twice:
            self.notices.append(f"{twice:,} records are in the file twice, and are read once")
        if self.replaced:
            self.notices.append(reruns.rerun_notice(len(self.replaced)))
        if traps := self.maker.traps:
            self.notices.append(
                f"{traps:,} adversarial questions (category 5) have the trap as their reference "
                "answer, and are read as expecting abstention"
            )
        yield from (Notice(self.source.name, "", notice) for notice in self.notices)

    def _case(self, found: Found, key: str) -> Iterator[Result]:
        return read_each([found.item], lambda _: self.maker.case(found, key))

    def _check(self, records: Iterable[tuple[int, Keys, Values]]) -> Lists:
        """Survey the verdicts, compare the references with the dataset's, and list the rows."""
        lists: defaultdict[Keys, list[Row]] = defaultdict(list)
        first_marks: dict[tuple[str, int], str] = {}
        matches, differing = Counter[str](), []
        for number, keys, values in records:
            if family_of(keys) not in self.collections:
                continue
            question, answer, response = (self.maker.text(values, name) for name in REQUIRED)
            lists[keys].append(row := self._row(number, values, question, answer, response))
            self.maker.judge.survey(values if row.answered else {})
            mark = "_".join(_named(values, OF_A_DIALOGUE)) if row.id else ""
            if mark and first_marks.setdefault((row.id, hash(question)), mark) != mark:
                self.namesakes[number] = f"_{mark}"
            known = self.maker.known(values)
            if right := {wording(each.answer) for each in known} - {""}:
                # mem0's harness gives a rubric's items as the reference answer.
                right |= {wording(e.rubric.replace("\n", " | ")) for e in known if e.rubric}
                answer_fits, response_fits = wording(answer) in right, wording(response) in right
                matches.update(known=1, answer=answer_fits, response=response_fits)
                if answer and not answer_fits:
                    differing.append((question, answer, known[0]))
        self._check_references(matches, differing)
        return lists

    def _row(self, number: int, values: Values, question: str, answer: str, response: str) -> Row:
        text = partial(self.maker.text, values)
        own_id, dialogue, category = text("id"), text("dialogue"), text("category")
        rerun = (question, *_named(values, OF_A_DIALOGUE), *(() if own_id else (answer, category)))
        # ragas writes its table whole and without ids, so each row is a sample of its own.
        of_ragas = self.maker.fields.is_ragas
        return Row(
            number,
            own_id,
            question=hash(rerun) if question else 0,
            system=0 if own_id else number if of_ragas else hash(_named(values, names.OF_A_SYSTEM)),
            answered=bool(response.strip()) and not is_error_message(response),
            stub=not (response.strip() or self.maker.error(values)),
            asked=hash((dialogue, question, answer, str(values.get("key")))),
            response=hash(response),
        )

    def _repeats(self, lists: Lists) -> tuple[set[Keys], dict[int, int]]:
        """The collections that are copies, and the rows that a later row replaces."""
        if rivals := reruns.rival_lists(lists):
            paths = [".".join(keys) for keys in rivals]
            self.layout.records = list(dict.fromkeys([*paths, *self.layout.records]))
            raise UnclearLayout(
                self.layout,
                f"{' and '.join(map(repr, paths))} give different responses to the same questions. "
                "Import one at a time, each into a set of its own "
                f"(--records {shlex.quote(paths[0])})",
            )
        families: dict[Keys, list[Row]] = {family: [] for family in self.collections}
        for keys, rows in lists.items():
            families[family_of(keys)] += rows
        copies = reruns.copied_lists(families)
        replaced = reruns.replaced_rows({k: lists[k] for k in lists if family_of(k) not in copies})
        read = (row for keys, rows in families.items() if keys not in copies for row in rows)
        asked = [row.asked for row in read if row.number not in replaced]
        if len(asked) - len(set(asked)) > reruns.OFTEN * len(asked):
            self.maker.sampled = True
            self.notices.append(
                f"{len(asked):,} rows answer {len(set(asked)):,} questions. The figures pool them, "
                "and the intervals take a question's rows as one cluster. If they are from several "
                "systems, give each system a file of its own"
            )
        return copies, replaced

    def _refuse_blocks(self, notes: IO[bytes]) -> None:
        """Answers are no reruns if a field such as `system` or `tenant` parts them into blocks."""
        wanted = {*self.replaced, *self.replaced.values()}
        rows = {n: v for n, _, v in _noted(notes) if n in wanted and self.maker.text(v, "response")}
        pairs = [(rows[a], rows[b]) for a, b in self.replaced.items() if a in rows and b in rows]
        for path in pairs[0][0] if pairs else ():
            parted = [path in old and old[path] != new.get(path, old[path]) for old, new in pairs]
            few = 2 * len({str(each.get(path)) for each in rows.values()}) <= len(rows)
            other = path in self.maker.fields.found.values() or names.OF_A_RERUN.search(plain(path))
            system = names.OF_A_SYSTEM.fullmatch(plain(path))
            if any(parted) if system else all(parted) and few and not other:
                raise UnclearLayout(
                    self.layout,
                    f"the same questions are answered for each {path}. Give each a file of its "
                    f"own, or count every row as a case ({_options({'id': path})})",
                )

    def _check_references(
        self, matches: Counter[str], differing: list[tuple[str, str, KnownQuestion]]
    ) -> None:
        paths = self.maker.fields.found
        if matches["answer"] < matches["response"] >= NEARLY_ALL * matches["known"]:
            answer, response = paths.get("reference_answer", "PATH"), paths.get("response", "PATH")
            raise UnclearLayout(
                self.layout,
                f"the references and the responses seem swapped: of {matches['known']:,} "
                f"questions, {response} has the dataset's reference answer for "
                f"{matches['response']:,}, and {answer} for {matches['answer']:,}. Exchange the "
                f"two ({_options({'reference_answer': response, 'response': answer})})",
            )
        if "reference_answer" in paths and 2 * matches["answer"] < matches["known"]:
            self.notices.append(
                f"only {matches['answer']:,} of {matches['known']:,} reference answers are the "
                f"dataset's; check that {paths['reference_answer']} holds them"
            )
        elif differing:
            question, answer, known = differing[0]
            self.notices.append(
                f"{references_differ(len(differing))} from the dataset's. For {quoted(question)} "
                f"the file has {quoted(answer)} and the dataset has {quoted(known.answer)}. The "
                "file's are used. To use the dataset's, say that the file has none "
                "(--field reference_answer=)"
            )


@dataclass
class Collection:
    count: int = 0
    sample: list[Values] = field(default_factory=list)
    """The first records, and the first with each other set of paths."""
    shapes: set[tuple[str, ...]] = field(default_factory=set)
    paths: set[str] = field(default_factory=set)

    def add(self, values: Values) -> None:
        self.count += 1
        if new := tuple(values) not in self.shapes and len(self.shapes) < MOST_SHAPES:
            self.shapes.add(tuple(values))
            self.paths.update(values)
        if new or self.count <= SAMPLED:
            self.sample.append(values)

    def responds(self, named: str | None) -> bool:
        return named in self.paths or not {"response", ANSWER}.isdisjoint(map(field_of, self.paths))

    def holds_failures(self, finder: Finder, name: str) -> bool:
        """A bare `id` may be a session's or a call's, unless the list's name says otherwise."""
        called_so = _FAILURES.fullmatch(plain(name))
        ids = names.PREFERRED["id"] if called_so else names.PREFERRED["id"][:-1]
        named = finder.asks(self.paths) or not self.paths.isdisjoint(ids)
        return named and all(called_so or any(map(each.get, names.ERRORS)) for each in self.sample)


def _survey(finder: Finder, notes: IO[bytes]) -> dict[Keys, Collection]:
    """The collections that have questions and answers, the fullest first. Or else the largest.

    Which field is which is known only afterwards. So that the file need not be read again to
    check them, those that could matter go into `notes`.
    """
    found: dict[Keys, Collection] = {}
    fault, response, records = None, finder.given.get("response"), finder.records
    for number, each in enumerate(finder):
        if isinstance(each, BadFile):
            fault = fault or each
        elif len(found) < MOST_LISTS or finder.asks(each.values):
            found.setdefault(family_of(each.keys), Collection()).add(each.values)
            pickle.dump((number, each.keys, _worth_noting(each.values, finder)), notes)
    if not found:
        if not (fault or records or sheets.is_json(finder.source)):
            sheets.refuse_text_above_json(finder.source)
            raise finder.source.bad(
                "no row is a header with rows under it; results need columns for the question, the "
                "reference answer and the response"
            )
        where = f" under {records!r}" if records else ""
        raise fault or finder.source.bad(f"the file holds no records{where}")
    ranked = sorted(found.items(), key=lambda each: (-len(each[1].paths), -each[1].count))
    # promptfoo repeats its questions among its settings.
    asking = {k: each for k, each in ranked if finder.asks(each.paths) and k[:1] != ("config",)}
    if answered := {keys: each for keys, each in asking.items() if each.responds(response)}:
        # Some harnesses list the questions that failed apart from the others.
        answered |= {k: each for k, each in ranked if each.holds_failures(finder, "".join(k[-1:]))}
    return answered or asking or dict([max(ranked, key=lambda each: each[1].count)])


def _noted(notes: IO[bytes]) -> Iterator[tuple[int, Keys, Values]]:
    """The records of a survey, each with its number among all that the finder yields."""
    notes.seek(0)
    with suppress(EOFError):
        while True:
            yield pickle.load(notes)


def _worth_noting(values: Values, finder: Finder) -> Values:
    """A short value can be a response, a verdict or a persona under any name."""
    return {
        path: value
        for path, value in values.items()
        if names.may_be_mapped(path)
        or path in finder.given.values()
        or (not isinstance(value, list | dict) and len(str(value)) <= LONGEST_NOTED)
    }


def judge_of(source: UserFile, rows: list[Values], options: ReadingOptions) -> tuple[Judge, Layout]:
    """For a file whose other fields are known."""
    guess = FieldGuesser(rows, options)
    judge, layout = guess.judge, _layout(source, {}, guess)
    if problems := [each for each in guess.problems if each.field == "judged_correct"]:
        raise _unclear(layout, problems)
    for values in rows:
        judge.survey(values)
    judge.settle(layout)
    return judge, layout


def _named(values: Values, pattern: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(str(value) for path, value in values.items() if pattern.fullmatch(plain(path)))


def _readings(guess: FieldGuesser) -> Iterator[str]:
    """The choices that were made for the person."""
    if guess.only_retrieves:
        yield "the file has no responses, so it gives fact survival and no accuracy"
    elif "response" not in guess.found:
        yield (
            "every record has an error, and no field is named like a response, so all count as "
            f"failed. If there are responses, name their path ({_options({'response': 'PATH'})})"
        )
    elif len(guess.cutoffs) > 1 and "response" not in guess.given:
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


def _layout(source: UserFile, collections: Iterable[Keys], guess: FieldGuesser) -> Layout:
    sample = guess.sample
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
