from diagnostics.models.judges import MAX_CONCURRENCY, Judge
from diagnostics.models.report import Declaration, Findings, SycophancyAudit
from diagnostics.models.runs import DEFAULT_CONCURRENCY, Call, Run, RunState
from diagnostics.models.verdicts import StoredFate, Verdict, VerdictClaim, VerdictReading, Vote
