"""Importing datasets' dialogues and audits: hidden rows, then one transaction to publish them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import PurePath
from typing import Unpack

from django.db import transaction

from annotations.core.importing.comparison import quoted, references_differ, same_text
from annotations.core.importing.dialogues import entries
from annotations.core.importing.dialogues.entries import (
    EVIDENCE,
    UTTERANCES,
    DatasetEntry,
    DatasetSample,
    KnownQuestion,
    digest,
)
from annotations.core.importing.inputs import ConflictingEntry, ImportReport, InputFile
from annotations.core.same_question import question_key
from annotations.models import Case, DatasetQuestion, Dialogue, DialogueSession, Doubt, Source
from annotations.selectors.records import CORRECTED
from annotations.services.imports.staging import Options, Staging, staging


def import_dialogues(
    *, study: str, inputs: Sequence[InputFile[DatasetEntry]], **options: Unpack[Options]
) -> ImportReport:
    """Store the files' dialogues and doubts, for the cases that the study has or will have."""
    with staging(study, **options) as stage:
        run = _Import(stage)
        for input_file in inputs:
            source = stage.add_source(Source.Kind.DIALOGUES, input_file)
            for entry in stage.entries(input_file):
                if isinstance(entry, DatasetSample):
                    run.take_sample(input_file.name, entry, source)
                else:
                    run.take_doubt(entry, source)
            source.records = len(source.digests)
        run.report_cases()
        if stage.confirm():
            stage.commit()
        return stage.report


class _Import:
    def __init__(self, stage: Staging) -> None:
        self.stage, self.study, self.report = stage, stage.study, stage.report
        self.questions: set[str] = set()
        self.corrected = 0
        own = {"study": self.study.pk, "source__published": True}
        self.dialogues = dict(Dialogue.objects.filter(**own).values_list("key", "digest"))
        self.doubts = set(Doubt.objects.filter(**own).values_list("digest", flat=True))

    def report_cases(self) -> None:
        if self.questions:
            asked = Case.objects.filter(study=self.study.pk).values_list("question", flat=True)
            found = Counter(question_key(each) in self.questions for each in asked.iterator())
            self.report.summary = (
                f"{found[True]:,} of the study's {found.total():,} cases ask one of these "
                "dialogues' questions, and so have a dialogue."
            )
        if count := self.corrected:
            some = references_differ(count)
            self.report.summary += (
                f" {some} from the study's. Cases keep theirs, and annotators see the correction "
                "beside it. To score by the corrected key, import the results into a new set, and "
                "say that they have no reference answer (--set NAME --field reference_answer=)."
            )

    def take_sample(self, file: str, sample: DatasetSample, source: Source) -> None:
        words = [
            UTTERANCES.dump_json(session.utterances, exclude_defaults=True).decode()
            for session in sample.sessions
        ]
        digests = list(map(digest, words))
        outline = [[s.name, s.timestamp, d] for s, d in zip(sample.sessions, digests, strict=True)]
        keys = [question_key(each.question) for each in sample.questions]
        evidence = (EVIDENCE.dump_json(q.evidence, exclude_defaults=True) for q in sample.questions)
        questions = list(zip(keys, map(bytes.decode, evidence), strict=True))
        whole = digest(json.dumps([outline, questions]))
        self.questions.update(keys)
        for asked in sample.questions[:1]:
            self.report.sample(asked.question)
        if self.dialogues.get(sample.key, whole) != whole:
            cause = "conflict: the study already has another version of this dialogue"
            self.stage.reject(ConflictingEntry(file, f"record {sample.key}", cause))
            return
        if sample.key in self.dialogues:
            self._take_corrections(file, sample, source)
        elif self._add(source):
            owners = {"study": self.study, "source": source}
            dialogue = Dialogue(key=sample.key, digest=whole, sessions=outline, **owners)
            _store(dialogue, dict(zip(digests, words, strict=True)), questions, sample)
        self.dialogues[sample.key] = whole
        source.digests.append([sample.key, whole])

    def take_doubt(self, doubt: entries.Doubt, source: Source) -> None:
        self.report.sample(doubt.question)
        fields = asdict(doubt)
        whole = digest(json.dumps(fields))
        source.digests.append([doubt.key, whole])
        if whole in self.doubts:
            self.report.unchanged += 1
        elif self._add(source):
            fields["question_key"] = question_key(fields.pop("question"))
            Doubt.objects.create(study=self.study, source=source, digest=whole, **fields)
        self.doubts.add(whole)

    def _add(self, source: Source) -> bool:
        """Count a new entry. Returns whether to store it."""
        self.report.added += 1
        self.stage.adding.add(source.pk)
        return not self.stage.dry_run

    def _take_corrections(self, file: str, sample: DatasetSample, source: Source) -> None:
        """A reference answer that the dataset has changed is a doubt about the stored one."""
        earlier = self.corrected
        stored = DatasetQuestion.objects.filter(study=self.study.pk, dialogue__key=sample.key)
        for held in stored.order_by("position"):
            asked = sample.questions[held.position]
            if held.known is None:
                # Version 0.1 stored no answers or categories.
                if not self.stage.dry_run:
                    DatasetQuestion.objects.filter(pk=held.pk).update(known=asked.known)
            elif not same_text(was := KnownQuestion(*held.known).answer, now := asked.known.answer):
                self.corrected += 1
                change = f"had {quoted(was)}, and now has {quoted(now)}"
                self.report.note(f"{file}: {quoted(asked.question)} {change}.")
                key, name = f"{sample.key}_{held.position}"[-200:], PurePath(file).name[:200]
                reason = "A later version of the dataset has another reference answer."
                doubt = entries.Doubt(key, asked.question, None, was, CORRECTED, reason, now, name)
                self.take_doubt(doubt, source)
        self.report.unchanged += self.corrected == earlier


@transaction.atomic
def _store(
    dialogue: Dialogue,
    sessions: dict[str, str],
    questions: list[tuple[str, str]],
    sample: DatasetSample,
) -> None:
    dialogue.save()
    owners = {"study": dialogue.study, "source": dialogue.source}
    row = partial(DatasetQuestion, dialogue=dialogue, **owners)
    known = DialogueSession.objects.filter(study=dialogue.study_id, digest__in=sessions)
    DialogueSession.objects.bulk_create(
        DialogueSession(digest=new, utterances=sessions[new], **owners)
        for new in sessions.keys() - set(known.values_list("digest", flat=True))
    )
    DatasetQuestion.objects.bulk_create(
        row(position=n, question_key=key, evidence=evidence, known=sample.questions[n].known)
        for n, (key, evidence) in enumerate(questions)
    )
