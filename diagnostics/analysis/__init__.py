"""From traces to a diagnosis, and from two of them to a comparison. It needs no database."""

from annotations.core.errors import Refused
from diagnostics.analysis.comparison import Compared, compare
from diagnostics.analysis.diagnosis import Diagnosed, diagnose

__all__ = ["Compared", "Diagnosed", "Refused", "compare", "diagnose"]
