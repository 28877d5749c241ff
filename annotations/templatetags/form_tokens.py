import secrets

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.utils.html import format_html

from annotations.views.submissions import TOKEN

register = template.Library()


@register.simple_tag(takes_context=True)
def form_tokens(context: template.Context) -> str:
    """The CSRF token, and one by which a repeated submission of this form is known."""
    field = '{}<input type="hidden" name="{}" value="{}">'
    return format_html(field, CsrfTokenNode().render(context), TOKEN, secrets.token_urlsafe(12))
