"""Taking a deletion back. It lives here because runs count their cases."""

from annotations.models import Deletion
from annotations.services.deletion.undeleting import take_back
from diagnostics.services.deletion import RecountRuns


def undelete(*, deletion: Deletion) -> list[str]:
    """Returns what to tell the person, in sentences."""
    notes = take_back(deletion, then=[RecountRuns()])
    return [f"Brought back {deletion.what}.", *notes]
