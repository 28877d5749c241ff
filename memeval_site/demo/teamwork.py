"""The work that a visitor finds done, played through the services that people use."""

import tomllib
from pathlib import Path

from django.contrib.auth.models import User

from annotations.core.importing.kinds import open_label_files
from annotations.core.importing.labels.rows import LabelRow
from annotations.core.labelling.assessment import Assessment
from annotations.core.trace import Value
from annotations.models import Case, Study
from annotations.selectors.visibility import Access
from annotations.services.decisions import decide_case, publish_precedent
from annotations.services.discussion import change_position, post_comment, read_discussion
from annotations.services.labels import save_label


class Move(Value, extra="forbid"):
    """One person's turn in a discussion."""

    by: str
    comment: str = ""
    position: Assessment | None = None
    decision: Assessment | None = None
    precedent: str = ""

    def play(self, access: Access, case: Case) -> None:
        if self.comment:
            read_discussion(access=access, case=case)
            post_comment(access=access, case=case, text=self.comment)
        if self.position:
            change_position(access=access, case=case, assessment=self.position)
        if self.decision:
            decide_case(access=access, case=case, assessment=self.decision)
        if self.precedent:
            publish_precedent(access=access, case=case, lesson=self.precedent)


def play_labels(study: Study, table: Path) -> None:
    """One by one, since an import would not tie them to the guideline as the page does."""
    team, cases = _team(study), _cases(study)
    for row in open_label_files([table])[0].entries:
        assert isinstance(row, LabelRow), row
        case = cases[f"{row.trace_set}/{row.source_key}"]
        save_label(access=team[row.annotator], case=case, assessment=row.assessment)


def play_discussions(study: Study, script: Path) -> None:
    team, cases = _team(study), _cases(study)
    for name, moves in tomllib.loads(script.read_text(encoding="utf-8")).items():
        for move in map(Move.model_validate, moves):
            move.play(team[move.by], cases[name])


def _team(study: Study) -> dict[str, Access]:
    members = User.objects.filter(memberships__study=study)
    return {user.username: Access(user, study) for user in members}


def _cases(study: Study) -> dict[str, Case]:
    cases = study.cases.select_related("trace_set")
    return {f"{case.trace_set.name}/{case.source_key}": case for case in cases}
