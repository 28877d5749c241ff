"""A capture's progress bar."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from annotations.core.terminal import printable


class CaptureBar:
    def __init__(self, console: Console) -> None:
        self._progress = Progress(
            "Cases",
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(elapsed_when_finished=True),
            TextColumn("{task.description}", markup=False),
            console=console,
            refresh_per_second=4,
            # Cases come in bursts, each after a dialogue has been read.
            speed_estimate_period=3600,
        )
        self._task = self._progress.add_task("")

    def showing(self, done: int, total: int) -> Progress:
        self._progress.reset(self._task, total=total, completed=done)
        return self._progress

    def reading(self, dialogue: str, done: int, total: int) -> None:
        doing = f"reading {printable(dialogue)}, part {done + 1} of {total}"
        self._progress.update(self._task, description=doing)

    def answered(self) -> None:
        self._progress.update(self._task, advance=1, description="")

    def failed(self, what: str, cause: str) -> None:
        self._progress.console.out(printable(f"Left out {what}. {cause}"), highlight=False)

    def interrupted(self) -> None:
        self._progress.console.out("Stopping after the calls under way. Run it again to go on.")
