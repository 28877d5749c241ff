from annotations.core.labelling.settlement import Ruling
from annotations.models import Case, Decision
from annotations.selectors.visibility import Access, holds, labelled_by


def standing_decision(case: Case) -> Decision | None:
    """The decision that settles the case, unless there is none or it was reopened since."""
    latest = case.decisions.select_related("adjudicator").order_by("pk").last()
    return latest if latest and latest.ruling != Ruling.REOPENED else None


def case_version(case: Case) -> int:
    """A number that changes whenever anything happens to the case."""
    return case.history.order_by("pk").values_list("pk", flat=True).last() or 0


def is_party(access: Access, case: Case) -> bool:
    """Whether having labelled the case bars this person from ruling on it."""
    return not access.study.self_adjudication and holds(labelled_by(access.user.pk), case)
