import pytest

from annotations.core.records import Setup


@pytest.mark.parametrize(
    "settings",
    [
        "top_k={k}, stem=True",
        "top_k={k} stem=True",
        "bm25; top_k = {k}; stem=True",
        "top_k: {k} stem: yes",
        "top_k={k}, limit={k}",
    ],
)
def test_a_change_of_top_k_is_one_difference(settings):
    five, ten = (Setup(retrieval=settings.format(k=k)) for k in (5, 10))
    assert five.differences(ten) == {"top_k": ("5", "10")}


def test_each_changed_setting_is_a_difference():
    old = Setup(retrieval="bm25, stem=False rerank=False")
    new = Setup(retrieval="dense, stem=True rerank=True")
    assert list(old.differences(new)) == ["retrieval", "stem", "rerank"]
