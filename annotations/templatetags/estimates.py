from django import template
from django.utils.html import format_html

from annotations.core.statistics import Statistic

register = template.Library()


@register.filter
def share(statistic: Statistic) -> str:
    return _with_quiet_remark(statistic.as_percent())


@register.filter
def coefficient(statistic: Statistic) -> str:
    return _with_quiet_remark(statistic.as_number())


def _with_quiet_remark(text: str) -> str:
    value, _, remark = text.partition(" ")
    return format_html('{} <span class="quiet small">{}</span>', value, remark)
