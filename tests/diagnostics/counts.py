from diagnostics.core.report.statistics.intervals import Counts


def counts_of(totals):
    """Of cases whose dialogue is not known."""
    return Counts({key: {"": count} for key, count in totals.items()})
