"""Tags and filters for any page."""

import secrets
from collections.abc import Iterable

from django import template
from django.template import RequestContext
from django.template.defaulttags import CsrfTokenNode
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from annotations.core.errors import for_browser
from annotations.core.labelling.assessment import Flag
from annotations.core.probes.marks import Factor
from annotations.core.taxonomy import Outcome
from annotations.views.submissions import TOKEN

register = template.Library()
register.filter(for_browser)


@register.simple_tag(takes_context=True)
def nav_link(context: RequestContext, text: str, route: str, *args: str) -> str:
    url = reverse(route, args=args)
    if context.request.path == url:
        return format_html('<a href="{}" aria-current="page">{}</a>', url, text)
    return format_html('<a href="{}">{}</a>', url, text)


@register.filter
def outcome_badge(code: str | None) -> str:
    if not code:
        return ""
    outcome = Outcome(code)
    return format_html(
        '<span class="badge stage-{}" title="{}">{}</span>',
        "none" if outcome.stage is None else outcome.stage.value,
        outcome.full_name,
        outcome.display,
    )


@register.filter
def flag_badge(flag: str) -> str:
    return format_html('<span class="badge warning">{}</span>', Flag(flag).display)


@register.simple_tag
def mark_badges(stance: str, factors: Iterable[str]) -> str:
    """A probe's stance and factors. Other cases have none, and so show nothing."""
    names = [f"Stance: {stance}"] if stance else []
    names += [Factor(each).display for each in factors]
    return format_html_join(" ", '<span class="badge">{}</span>', ([name] for name in names))


@register.simple_tag(takes_context=True)
def form_tokens(context: template.Context) -> str:
    """The CSRF token, and one by which a repeated submission of this form is known."""
    field = '{}<input type="hidden" name="{}" value="{}">'
    return format_html(field, CsrfTokenNode().render(context), TOKEN, secrets.token_urlsafe(12))


@register.filter
def with_quiet_remark(text: str) -> str:
    """A statistic's text, in which the interval or the reason stands back."""
    value, _, remark = text.partition(" ")
    return format_html('{} <span class="quiet small">{}</span>', value, remark)
