"""Intervals and agreement. A statistic is an `Estimate`, or `Undefined` with the reason."""

from annotations.core.statistics.agreement import Agreement, measure_agreement
from annotations.core.statistics.estimates import Z95, Estimate, Statistic, Undefined, wilson
from annotations.core.statistics.kappa import Kappa, cohen_kappa, cross_table

__all__ = [
    "Z95",
    "Agreement",
    "Estimate",
    "Kappa",
    "Statistic",
    "Undefined",
    "cohen_kappa",
    "cross_table",
    "measure_agreement",
    "wilson",
]
