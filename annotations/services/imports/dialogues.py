"""Importing datasets' dialogues and audits: hidden rows, then one transaction to publish them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath

from django.contrib.auth.models import User
from django.db import transaction

from annotations.core.errors import BadFile
from annotations.core.importing.comparison import quoted, same_text
from annotations.core.importing.dialogues import entries
from annotations.core.importing.dialogues.entries import (
    EVIDENCE,
    UTTERANCES,
    DatasetEntry,
    DatasetSample,
    KnownQuestion,
    digest,
)
from annotations.core.importing.inputs import ConflictingEntry, ImportReport, InputFile, Notice
from annotations.core.same_question import question_key
from annotations.models import (
    Case,
    DatasetQuestion,
    Dialogue,
    DialogueSession,
    Doubt,
    Source,
    Study,
)
from annotations.selectors.dataset_questions import CORRECTED
from annotations.services.imports.staging import publish_import, stage_source, staging


def import_dialogues(
    *,
    study: str,
    inputs: Sequence[InputFile[DatasetEntry]],
    user: User | None = None,
    dry_run: bool = False,
    skip_invalid: bool = False,
    preview: ImportReport | None = None,
) -> ImportReport:
    """Store the files' dialogues and doubts, for the cases that the study has or will have."""
    with staging(study, dry_run=dry_run) as target:
        run = _Import(target, dry_run=dry_run)
        sources = []
        for input_file in inputs:
            source = (
                None if dry_run else stage_source(target, Source.Kind.DIALOGUES, input_file, user)
            )
            before = run.report.added
            for entry in input_file.entries:
                if problem := run.take(input_file.name, entry, source):
                    if not skip_invalid:
                        raise problem
                    run.report.skip(problem)
            if source and source.digests:
                source.records = len(source.digests)
                sources.append((source, run.report.added > before))
        run.report_cases()
        run.report.confirm(preview)
        with transaction.atomic():
            run.report.imports = [publish_import(each, adds=adds) for each, adds in sources]
        return run.report


class _Import:
    def __init__(self, study: Study, *, dry_run: bool) -> None:
        self.report = ImportReport()
        self.study = study
        self.questions: set[str] = set()
        self.corrected = 0
        own = {"study": study.pk} | ({"source__published": True} if dry_run else {})
        self.dialogues = dict(Dialogue.objects.filter(**own).values_list("key", "digest"))
        self.doubts = set(Doubt.objects.filter(**own).values_list("digest", flat=True))

    def take(
        self, file: str, entry: DatasetEntry | BadFile | Notice, source: Source | None
    ) -> BadFile | None:
        if isinstance(entry, BadFile):
            return entry
        if isinstance(entry, DatasetSample):
            return self._take_sample(file, entry, source)
        if isinstance(entry, Notice):
            self.report.note(entry)
        else:
            self._take_doubt(entry, source)
        return None

    def report_cases(self) -> None:
        if self.questions:
            asked = Case.objects.filter(study=self.study.pk).values_list("question", flat=True)
            found = Counter(question_key(each) in self.questions for each in asked.iterator())
            self.report.summary = (
                f"{found[True]:,} of the study's {found.total():,} cases ask one of these "
                "dialogues' questions, and so have a dialogue."
            )
        if count := self.corrected:
            some = (
                "1 reference answer differs"
                if count == 1
                else f"{count:,} reference answers differ"
            )
            self.report.summary += (
                f" {some} from the study's. Cases keep theirs, and annotators see the correction "
                "beside it. To score by the corrected key, import the results into a new set, and "
                "say that they have no reference answer (--set NAME --field reference_answer=)."
            )

    def _take_sample(
        self, file: str, sample: DatasetSample, source: Source | None
    ) -> ConflictingEntry | None:
        words = [
            UTTERANCES.dump_json(session.utterances, exclude_defaults=True).decode()
            for session in sample.sessions
        ]
        digests = list(map(digest, words))
        outline = [[s.name, s.timestamp, d] for s, d in zip(sample.sessions, digests, strict=True)]
        questions = [
            (
                question_key(q.question),
                EVIDENCE.dump_json(q.evidence, exclude_defaults=True).decode(),
            )
            for q in sample.questions
        ]
        whole = digest(json.dumps([outline, questions]))
        self.questions.update(key for key, _ in questions)
        for asked in sample.questions[:1]:
            self.report.sample(asked.question)
        if held := self.dialogues.get(sample.key):
            if held != whole:
                cause = "conflict: the study already has another version of this dialogue"
                return ConflictingEntry(file, f"record {sample.key}", cause)
            corrections = _corrections(self.study, sample, file)
            self.report.unchanged += not corrections
            self.corrected += len(corrections)
            for doubt in corrections:
                was, now = quoted(doubt.reference_answer), quoted(doubt.suggested_answer)
                self.report.note(f"{file}: {quoted(doubt.question)} had {was}, and now has {now}.")
                self._take_doubt(doubt, source)
            if source:
                source.digests.append([sample.key, whole])
                _complete(source.study, sample)
            return None
        self.dialogues[sample.key] = whole
        self.report.added += 1
        if source:
            source.digests.append([sample.key, whole])
            dialogue = Dialogue(key=sample.key, digest=whole, sessions=outline, **_owners(source))
            _store(dialogue, dict(zip(digests, words, strict=True)), questions, sample)
        return None

    def _take_doubt(self, doubt: entries.Doubt, source: Source | None) -> None:
        self.report.sample(doubt.question)
        fields = asdict(doubt)
        whole = digest(json.dumps(fields))
        if source:
            source.digests.append([doubt.key, whole])
        if whole in self.doubts:
            self.report.unchanged += 1
            return
        self.doubts.add(whole)
        self.report.added += 1
        if source:
            key = question_key(fields.pop("question"))
            Doubt.objects.create(digest=whole, question_key=key, **fields, **_owners(source))


@transaction.atomic
def _store(
    dialogue: Dialogue,
    sessions: dict[str, str],
    questions: list[tuple[str, str]],
    sample: DatasetSample,
) -> None:
    dialogue.save()
    owners = _owners(dialogue.source)
    known = DialogueSession.objects.filter(study=dialogue.study_id, digest__in=sessions)
    DialogueSession.objects.bulk_create(
        DialogueSession(digest=new, utterances=sessions[new], **owners)
        for new in sessions.keys() - set(known.values_list("digest", flat=True))
    )
    DatasetQuestion.objects.bulk_create(
        DatasetQuestion(
            dialogue=dialogue,
            position=position,
            question_key=key,
            evidence=evidence,
            known=sample.questions[position].known,
            **owners,
        )
        for position, (key, evidence) in enumerate(questions)
    )


def _corrections(study: Study, sample: DatasetSample, file: str) -> list[entries.Doubt]:
    """A reference answer that the dataset has changed is a doubt about the one that was stored."""
    held = DatasetQuestion.objects.filter(study=study.pk, dialogue__key=sample.key)
    found = []
    for position, known in held.filter(known__isnull=False).values_list("position", "known"):
        asked, before = sample.questions[position], KnownQuestion._make(known or ()).answer
        if not same_text(before, asked.known.answer):
            reasoning = "A later version of the dataset has another reference answer."
            key = f"{sample.key}_{position}"[-200:]
            found.append(
                entries.Doubt(
                    key,
                    asked.question,
                    None,
                    before,
                    CORRECTED,
                    reasoning,
                    asked.known.answer,
                    PurePath(file).name[:200],
                )
            )
    return found


def _complete(study: Study, sample: DatasetSample) -> None:
    """Give the questions that version 0.1 imported their answers and categories."""
    bare = DatasetQuestion.objects.filter(study=study, dialogue__key=sample.key, known__isnull=True)
    questions = list(bare.only("position"))
    for question in questions:
        question.known = sample.questions[question.position].known
    DatasetQuestion.objects.bulk_update(questions, ["known"])


def _owners(source: Source) -> dict[str, Study | Source]:
    return {"study": source.study, "source": source}
