"""Opening label files, whatever their format."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from annotations.core.errors import BadFile
from annotations.core.feeds import Feed
from annotations.core.files import Progress, Source, json_items
from annotations.core.labels import published
from annotations.core.labels.rows import LabelRow


def label_feeds(
    paths: Sequence[Path], *, names: Sequence[str] | None = None, progress: Progress | None = None
) -> list[Feed[LabelRow]]:
    feeds: list[Feed[LabelRow]] = []
    for path, name in zip(paths, names or map(str, paths), strict=True):
        source = Source(path, name, progress).after(sum(feed.size for feed in feeds))
        feeds.append(Feed(name, _rows(source), published.FORMAT, path, source.size()))
    return feeds


def _rows(source: Source) -> Iterator[LabelRow | BadFile]:
    for item in json_items(source):
        try:
            yield item if isinstance(item, BadFile) else published.read(item)
        except BadFile as error:
            yield error
