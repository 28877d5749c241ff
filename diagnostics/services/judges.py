import time
from contextlib import closing

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import default_guideline
from annotations.core.records import CaseRecord
from diagnostics.client import ModelClient
from diagnostics.core.evaluators.questions import answer_question
from diagnostics.core.llm.chat import JudgeFailed
from diagnostics.core.llm.failures import StopSignal
from diagnostics.core.llm.prices import Bill
from diagnostics.models import Judge

_TEST_SECONDS = 60
_TEST_CASE = CaseRecord(
    id="test", question="Which instrument does Noor play?", reference_answer="oboe", response="Oboe"
)


@transaction.atomic
def save_judge(*, judge: Judge) -> Judge:
    validate_judge(judge, f"save the judge {judge.name!r}")
    judge.save()
    return judge


def validate_judge(judge: Judge, action: str, *, stored: bool = True) -> None:
    """It also fills in the presets. A judge that is not to be stored needs no database."""
    try:
        judge.full_clean(validate_unique=stored, validate_constraints=stored)
    except ValidationError as error:
        field, (message, *_) = next(iter(error.message_dict.items()))
        place = "" if field == NON_FIELD_ERRORS else f" ({field.replace('_', ' ')})"
        raise Refused(f"Cannot {action}{place}. {message}") from None


def check_judge(*, judge: Judge) -> float:
    """Put one invented answer check to the judge as a run would, and return its seconds."""
    timeout = min(judge.timeout_seconds, _TEST_SECONDS)
    settings = judge.settings.model_copy(update={"timeout_seconds": timeout})
    try:
        question = answer_question(_TEST_CASE, default_guideline(), settings.model.prompt_budget)
        with closing(ModelClient(settings, StopSignal())) as client:
            started = time.monotonic()
            question.read(client.send_once(question.request(), Bill(judge.name, None, None)).text)
    except JudgeFailed as failure:
        raise Refused(str(failure)) from None
    return time.monotonic() - started
