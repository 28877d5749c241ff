"""Questions on which the system failed. Each is a case with a blank response."""

import re
from collections.abc import Iterator
from typing import TypeVar

from annotations.core.importing.files import Fields, Item
from annotations.core.importing.inputs import Notice
from annotations.core.importing.traces.memeval.shapes import RawQuestion, key_of
from annotations.core.records import CaseRecord
from annotations.core.same_question import wording
from annotations.core.trace import Trace

Record = TypeVar("Record", bound=CaseRecord)

LONGEST_REASON = 300
UNKNOWN_QUESTION = "The file does not give the question"
_ERROR = (
    "error|exception|erreur|fehler|errore|erro|fout|błąd|hata|lỗi|kesalahan|ошибка|помилка|خطأ"
    "|خطا|त्रुटि|错误|錯誤|异常|エラー|오류|에러"
)
_FAILED = r"fail(?:ed|ure)|timed? ?out|失败|失敗|出错|出錯|超时|실패"
_CALL = r"(?:api|llm|http|request|call|connection|server|model|generation|search|query|internal) "
TROUBLE = re.compile(rf"{_ERROR}|{_FAILED}|rate.?limit|\b[45]\d\d\b", re.IGNORECASE)
_OPENINGS = (
    rf"(?:{_CALL}){{0,3}}(?:{_ERROR}|{_FAILED})(?: code| \d+)?\s?(?:[:：\]>]|[.!。]?$)",
    rf"(?:{_CALL}){{1,3}}(?:error|failed|timed out)\b",
    rf"(?:{_ERROR}) (?:\w+ing|occurred|in|al|lors|bei\w*|durante|ao|при)\b[^.:\n]{{0,60}}:",
    r"(?-i:[\w.]{1,60}(?:Error|Exception))[:(]|traceback \(most recent",
    r"(?:sorry\W+)?(?:an? (?:\w+ )?error (?:has )?occurred|i encountered an error)",
    r"(?:failed|unable) to (?:generate|get) (?:an? |the )?(?:answer|response)",
    r"error (?:generating|processing|calling)|rate limit (?:exceeded|reached)",
    r"[45]\d\d:? (?:internal server|too many requests|bad gateway|service unavail|\w+ error)",
    r"\"error\": ",
    r"(?:une erreur (?:s'est produite|est survenue)|ein fehler ist|es ist ein fehler)",
    r"(?:se ha producido|ocurrió|ocorreu|si è verificato) u[nm] erro|произошла ошибка",
    r"(?:抱歉\W)?(?:API|LLM|模型)? ?(?:调用|调取|請求|请求|生成|处理|检索|服务|系统|连接|网络|发生)"
    r"\w{0,10}(?:错误|錯誤|异常|失败|失敗|出错|超时)",
    r"\w{0,12}(?:エラーが発生|오류가 발생)",
)
_ERROR_MESSAGE = re.compile(rf"\W{{0,4}}(?:{'|'.join(_OPENINGS)})", re.IGNORECASE)


def is_error(value: object) -> bool:
    return bool(value) and str(value).strip().casefold() not in ("", "false", "none", "null", "0")


def is_error_message(text: str) -> bool:
    return bool(_ERROR_MESSAGE.match(text.strip()))


def failed(case: Record, error: object) -> Record:
    reason = " ".join(str(error).split())[:LONGEST_REASON]
    return case.model_copy(update={"response": "", "error": reason})


def with_failure_noted(case: Record) -> Record:
    """An error message is no response, unless it is asked about or holds the reference."""
    if not case.answered:
        return failed(case, case.error)
    if is_error_message(case.response) or TROUBLE.search(case.error):
        wanted = case.reference_answer.strip(" .").casefold()
        gives_it = len(wanted) > len("false") and wanted in case.response.casefold()
        about_one = gives_it or TROUBLE.search(f"{case.question} {wanted}")
        return failed(case, case.error or case.response) if case.error or not about_one else case
    return case


def failed_run(key: str, error: object, name: str = "") -> CaseRecord:
    """A sentence stands in for the question until a later record gives it."""
    question = f"{UNKNOWN_QUESTION} of {name or key}."
    return failed(CaseRecord(id=key, question=question, reference_answer="", response=""), error)


def marks_of(case: CaseRecord) -> list[tuple[str, ...]]:
    """A failure and its later answer share one of these. A failure is known by its first."""
    by_key = (case.id,)
    if case.question.startswith(UNKNOWN_QUESTION):
        return [by_key]
    return [(wording(case.question), wording(case.standard), case.dialogue_name), by_key]


def matches(fields: Fields) -> bool:
    """One that has its question under another name is left to the reader of that format."""
    unasked = fields.keys().isdisjoint({"question", "query", "qa", "hypothesis"})
    named = any(name in fields for name in ("qa_question", "question_id", "record_id", "id"))
    return bool(fields.get("error")) and unasked and named


def read(item: Item) -> Iterator[CaseRecord | Notice]:
    fields = {name: value for name, value in item.fields.items() if value is not None}
    key = str(fields.get("record_id") or fields.get("id") or key_of(item))
    name = str(fields.get("question_id", ""))
    if str(fields.get("qa_question", "")).strip():
        asked = RawQuestion.model_validate({"qa_answer": ""} | fields | {"qa_response": ""})
        yield failed(asked.case(key, Trace(), None), fields["error"])
    else:
        yield failed_run(key, fields["error"], name)
    if name.endswith("_error"):
        yield Notice.about(
            item,
            f"the run failed on the whole of conversation {name.removesuffix('_error')}. The file "
            "does not list its questions, so they count as one wrong answer",
        )


def with_blank_response(item: Item) -> Item:
    """A response that is null, or absent beside an error, is one that the system did not give."""
    fields = item.fields
    for question, response in (("question", "response"), ("qa_question", "qa_response")):
        given_up = response in fields or fields.get("error")
        if question in fields and given_up and fields.get(response) is None:
            return item._replace(value={**fields, response: ""})
    return item
