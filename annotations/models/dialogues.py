"""What datasets add to a study. Cases are joined to it by question when they are read."""

from django.db import models

from annotations.models.sources import Source
from annotations.models.studies import Study


class DatasetRow(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="+", db_index=False)
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")

    class Meta:
        abstract = True


class DialogueSession(DatasetRow):
    """The words of one session, stored once however many dialogues hold it."""

    digest = models.CharField(max_length=32)
    utterances = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(name="session_once", fields=["study", "digest"])]


class Dialogue(DatasetRow):
    key = models.CharField(max_length=200, help_text="The dataset's id for it.")
    digest = models.CharField(max_length=32)
    sessions = models.JSONField(help_text="The name, timestamp and digest of each, in order.")

    class Meta:
        constraints = [models.UniqueConstraint(name="dialogue_once", fields=["study", "key"])]


class DatasetQuestion(DatasetRow):
    dialogue = models.ForeignKey(Dialogue, models.CASCADE, related_name="questions")
    question_key = models.CharField(max_length=32)
    position = models.PositiveIntegerField()
    evidence = models.TextField(help_text="Whole turns, so that loading a trace reads no dialogue.")
    known = models.JSONField(null=True, help_text="A `KnownQuestion`. Version 0.1 kept none.")

    class Meta:
        indexes = [models.Index(name="dataset_question", fields=["study", "question_key"])]


class Doubt(DatasetRow):
    """An audit's reason to distrust a question's reference answer or evidence."""

    key = models.CharField(max_length=200, help_text="The audit's id for the question.")
    digest = models.CharField(max_length=32)
    question_key = models.CharField(max_length=32)
    position = models.PositiveIntegerField(null=True)
    reference_answer = models.TextField(blank=True)
    kind = models.CharField(max_length=100)
    reasoning = models.TextField(blank=True)
    suggested_answer = models.TextField(blank=True)
    credit = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(name="doubt_once", fields=["study", "digest"])]
        indexes = [models.Index(name="doubted_question", fields=["study", "question_key"])]
