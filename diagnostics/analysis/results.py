"""What a diagnosis and a comparison share: a screen of text, and a page."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from textwrap import fill

from annotations.core.terminal import printable
from diagnostics.analysis.cases import TracedCase
from diagnostics.core.report.sections.layout import Provenance, Section

WIDTH = 100
NOTEBOOK_CASES = 10
STYLESHEETS = ("tokens.css", "site.css", "report.css", "trace.css", "opened.css")

Groups = Mapping[str, Sequence[Sequence[TracedCase]]]
"""Cases under headings, each with its counterparts."""


class Result(ABC):
    def html(self) -> str:
        """One self-contained page, on which each case opens side by side."""
        return self._page(None)

    def __str__(self) -> str:
        return "\n".join(self._lines())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        page = escape(self._page(NOTEBOOK_CASES))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'

    @abstractmethod
    def _lines(self) -> Iterator[str]: ...

    @abstractmethod
    def _contents(self) -> tuple[str, Provenance, Sequence[Section], Groups]: ...

    def _page(self, most: int | None) -> str:
        # Django's template engine takes a tenth of a second to load.
        from diagnostics.document import report_html

        title, provenance, sections, groups = self._contents()
        shown = [
            (
                f"{heading}: "
                f"{len(own):,}{f' (the first {most})' if most and len(own) > most else ''}",
                own[:most],
            )
            for heading, own in groups.items()
            if own
        ]
        return report_html(
            title, provenance, sections, "analysis/cases.html", STYLESHEETS, groups=shown
        )


def paragraph(*sentences: str) -> str:
    return fill(printable(" ".join(filter(None, sentences))), WIDTH, break_on_hyphens=False)


def clipped(line: str) -> str:
    line = printable(line[: WIDTH + 1])
    return line if len(line) <= WIDTH else f"{line[: WIDTH - 1]}…"
