from annotations.models.cases import Case, CasePattern, Claim, PatternCount, StoredTrace, Tally
from annotations.models.columns import choices_of
from annotations.models.credentials import ApiToken, Invitation, PasswordReset, UsedPasswordReset
from annotations.models.dialogues import DatasetQuestion, Dialogue, DialogueSession, Doubt
from annotations.models.jobs import Job, PendingStep, Submission, Worker
from annotations.models.labels import Decision, Gold, HistoryEntry, Label, Review, SecondLook
from annotations.models.releases import Release
from annotations.models.seats import (
    Check,
    DisputeNotice,
    PracticeLabel,
    Seat,
    Sight,
    Skip,
    Unblinding,
)
from annotations.models.sources import Source, TraceSet, Upload
from annotations.models.studies import (
    ClosedRound,
    Deletion,
    Guideline,
    HeldRows,
    Membership,
    Role,
    SetAside,
    Study,
    TimeSpent,
)
