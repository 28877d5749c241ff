from diagnostics.models.judges import Judge
from diagnostics.models.report import Declaration, Findings, SycophancyAudit
from diagnostics.models.runs import Call, Run
from diagnostics.models.verdicts import StoredFate, Verdict, VerdictClaim, VerdictReading, Vote
