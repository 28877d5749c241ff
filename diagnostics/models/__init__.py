from diagnostics.models.audit import Declaration, SycophancyAudit
from diagnostics.models.calls import Call
from diagnostics.models.claims import VerdictClaim
from diagnostics.models.judges import Judge
from diagnostics.models.report import Findings
from diagnostics.models.runs import Run
from diagnostics.models.verdicts import StoredFate, Verdict, VerdictReading, Vote

__all__ = [
    "Call",
    "Declaration",
    "Findings",
    "Judge",
    "Run",
    "StoredFate",
    "SycophancyAudit",
    "Verdict",
    "VerdictClaim",
    "VerdictReading",
    "Vote",
]
