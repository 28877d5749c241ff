from datetime import timedelta

from django import template

from diagnostics.core.llm.prices import money

register = template.Library()
register.filter(money)


@register.filter
def roughly(span: timedelta) -> str:
    hours, minutes = divmod(round(span.total_seconds() / 60), 60)
    if hours:
        return f"about {hours} h {minutes} min"
    return f"about {minutes} min" if minutes else "under a minute"
