from html import escape
from itertools import groupby

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from annotations.core.display.columns import Card, Presence
from annotations.core.display.marking import Marked, Piece
from annotations.core.facts.caching import cached_by_text
from annotations.core.facts.dates import parse_timestamp
from annotations.core.trace import Event, Hit

register = template.Library()

SIGNS = {
    Presence.YES: ("✓", "yes"),
    Presence.PARTLY: ("~", "partly"),
    Presence.NO: ("✗", "not found"),
    Presence.NOT_RECORDED: ("?", "not recorded"),
    Presence.ELSEWHERE: (
        "elsewhere",
        "not in this evidence's memories, but another memory has it",
    ),
}
FOLDED = (
    '<button type="button" class="plain more" data-more="… {0:,} more characters …" '
    'aria-label="Show {0:,} more characters"></button><span class="folded" hidden>{1}</span>'
)
CITE_BOX = (
    '<label class="cite" title="Cite (X)">{0}<input type="checkbox" name="citations" value="{0}" '
    'aria-label="Cite {0}" tabindex="-1"{1}></label>'
)


@register.filter
def marked(pieces: Marked) -> str:
    stretches = []
    for change, run in groupby(pieces, lambda piece: piece.change):
        html = "".join(map(_piece, run))
        stretches.append(f"<{change}>{html}</{change}>" if change else html)
    return mark_safe("".join(stretches))


def _piece(piece: Piece) -> str:
    html = escape(piece.text)
    if piece.folded:
        return FOLDED.format(len(piece.text), html)
    if piece.fact:
        html = f'<mark data-fact="{piece.fact}">{html}</mark>'
    if piece.resolves_to:
        html += f'<span class="resolved"> =&nbsp;{escape(piece.resolves_to)}</span>'
    return html


@register.filter
@cached_by_text
def day(timestamp: str) -> str:
    """The day alone, with the timestamp as recorded in the tooltip."""
    date = parse_timestamp(timestamp)
    shown = f"{date.day} {date:%b %Y}" if date else timestamp
    return format_html('<span title="{}">{}</span>', timestamp, shown) if timestamp else ""


@register.filter
def validity(held: Event | Hit) -> str:
    if not (held.valid_from or held.valid_to):
        return ""
    start = day(held.valid_from) or "an unknown date"
    if held.valid_to:
        ended = '<span class="badge warning">Held from {} until {}</span>'
        return format_html(ended, start, day(held.valid_to))
    return format_html('<span class="badge">Valid since {}</span>', start)


@register.filter
def presence_cell(presence: Presence) -> str:
    sign, words = SIGNS[presence]
    cell = '<td class="{}"><span role="img" aria-label="{}" title="{}">{}</span></td>'
    return format_html(cell, presence, words, capfirst(words), sign)


@register.filter
def attributes(named: dict[str, Marked]) -> str:
    if not named:
        return ""
    rows = ((name.capitalize(), marked(text)) for name, text in named.items())
    html = format_html_join("", '<div><dt>{}</dt> <dd class="text">{}</dd></div>', rows)
    return format_html('<dl class="attributes">{}</dl>', html)


@register.filter
def placings(hits: list[Hit]) -> str:
    """Where a memory, and each repeat of it, came back."""
    rows = (
        f"<span><b>{f'#{hit.rank}' if hit.rank else ''} {escape(hit.store)}</b> "
        f'<span title="Score">{"" if hit.score is None else _score(hit.score)}</span></span>'
        for hit in hits
    )
    return mark_safe("".join(rows))


def _score(score: float) -> str:
    return f"({score:.2f})" if score == round(score, 2) else f"({score:.3g})"


@register.simple_tag
def ties(card: Card) -> str:
    """References are made here, of a letter and numbers, so they need no escaping."""
    return mark_safe(f'data-refs="{" ".join(card.refs)}" data-memories="{" ".join(card.memories)}"')


@register.simple_tag(takes_context=True)
def cite(context: template.Context, refs: list[str]) -> str:
    """An entry's reference, as a box to tick on the pages that take citations."""
    if not context.get("citing"):
        return mark_safe(f'<span class="cite">{refs[0]}</span>')
    given = context.get("given")
    ticked = " checked" if given and set(refs) & set(given.citations) else ""
    return mark_safe(CITE_BOX.format(refs[0], ticked))
