from diagnostics.admin import audit as audit
from diagnostics.admin import judges as judges
from diagnostics.admin import report as report
from diagnostics.admin import runs as runs
from diagnostics.admin import verdicts as verdicts
