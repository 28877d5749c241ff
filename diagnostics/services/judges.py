import time
from contextlib import closing

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction

from annotations.core.errors import Refused
from annotations.core.labelling.guideline import default_guideline
from annotations.core.records import CaseRecord
from diagnostics.core.evaluators.questions import answer_question
from diagnostics.core.llm.chat import JudgeFailed
from diagnostics.core.llm.failures import check_reply
from diagnostics.endpoint import Endpoint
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
    settings = judge.settings
    model, timeout = settings.model, min(settings.timeout_seconds, _TEST_SECONDS)
    try:
        question = answer_question(_TEST_CASE, default_guideline(), model.prompt_budget)
        with closing(Endpoint(model, settings.key_env, timeout)) as endpoint:
            started = time.monotonic()
            reply = endpoint.send(question.request())
        check_reply(model.provider, question.request(), reply)
        question.read(reply.text)
    except JudgeFailed as failure:
        raise Refused(str(failure)) from None
    return time.monotonic() - started
