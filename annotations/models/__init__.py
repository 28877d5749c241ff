from annotations.models.cases import (
    Case,
    CasePattern,
    Claim,
    PatternCount,
    StoredTrace,
    Tally,
)
from annotations.models.deletions import Deletion, HeldRows
from annotations.models.dialogues import DatasetQuestion, Dialogue, DialogueSession, Doubt
from annotations.models.history import HistoryEntry
from annotations.models.jobs import Job, Worker
from annotations.models.labels import Decision, Gold, Label
from annotations.models.links import Invitation, PasswordReset, UsedPasswordReset
from annotations.models.practice import PracticeLabel
from annotations.models.releases import Release
from annotations.models.seats import DisputeNotice, Seat, Skip, Unblinding
from annotations.models.sources import Source, TraceSet
from annotations.models.steps import PendingStep
from annotations.models.studies import Guideline, Membership, Role, Study
from annotations.models.submissions import Submission
from annotations.models.tokens import ApiToken
from annotations.models.uploads import Upload

__all__ = [
    "ApiToken",
    "Case",
    "CasePattern",
    "Claim",
    "DatasetQuestion",
    "Decision",
    "Deletion",
    "Dialogue",
    "DialogueSession",
    "DisputeNotice",
    "Doubt",
    "Gold",
    "Guideline",
    "HeldRows",
    "HistoryEntry",
    "Invitation",
    "Job",
    "Label",
    "Membership",
    "PasswordReset",
    "PatternCount",
    "PendingStep",
    "PracticeLabel",
    "Release",
    "Role",
    "Seat",
    "Skip",
    "Source",
    "StoredTrace",
    "Study",
    "Submission",
    "Tally",
    "TraceSet",
    "Unblinding",
    "Upload",
    "UsedPasswordReset",
    "Worker",
]
