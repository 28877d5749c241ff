import pytest

from annotations.core.errors import Refused
from diagnostics.models import Judge
from diagnostics.services.judges import save_judge


def save(**fields):
    return save_judge(judge=Judge(**{"name": "a", "model": "m", **fields}))


def test_a_providers_key_goes_by_default_only_to_its_own_address(db):
    assert save(provider="deepseek").key_env == "DEEPSEEK_API_KEY"
    assert save(name="b", provider="deepseek", base_url="http://127.0.0.1:1/v1").key_env == ""


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"key_env": "MEMEVAL_SECRET_KEY"}, "ends in _API_KEY"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "no password"),
        ({"base_url": "127.0.0.1:8000"}, "Give an address"),
        ({"base_url": "http://127.0.0.1:port"}, "Give an address"),
        ({"name": "tracer"}, "built-in"),
        ({"prompt_price": 1}, "both"),
        ({"prompt_price": float("nan"), "completion_price": 1}, "finite"),
        ({"reply_tokens": 200_000}, "less than the context"),
        ({"extra_body": {"messages": []}}, "sets messages itself"),
    ],
)
def test_a_judge_that_cannot_work_is_refused(db, fields, words):
    with pytest.raises(Refused, match=words):
        save(**fields)
