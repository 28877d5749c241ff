"""Finding what a person asks to delete. The page, the API and the command name it alike."""

from collections.abc import Mapping

from annotations.core.errors import Refused
from annotations.models import Source, Study, TraceSet
from annotations.selectors.studies import find_import, find_trace_set
from diagnostics.models import Run
from diagnostics.selectors.runs import find_run

Target = Study | TraceSet | Source | Run
KINDS = ("set", "run", "import", "all")


def find_target(study: Study, given: Mapping[str, object]) -> Target:
    """`given` has a value for exactly one of `KINDS`."""
    match [kind for kind in KINDS if given.get(kind)]:
        case ["set"]:
            return find_trace_set(study, str(given["set"]))
        case ["run"]:
            return find_run(study, str(given["run"]))
        case ["import"]:
            return find_import(study, str(given["import"]))
        case ["all"]:
            return study
    raise Refused("Name one thing to delete: a set, a run, an import, or all of the study.")
