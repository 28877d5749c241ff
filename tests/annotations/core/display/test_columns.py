from hypothesis import given
from hypothesis import strategies as st

from annotations.core.display.columns import Columns
from annotations.core.display.marking import Change, DatedText, Marker
from tests.builders import MAY, record

JULY = "9:00 am on 20 July, 2023"


def memory(*texts, id="a", store="Ann", last="update"):
    first, *rest = texts
    events = [{"operation": "add", "text": first, "timestamp": MAY, "source_turns": ["t1"]}]
    events += [{"operation": "update", "text": text} for text in rest]
    if rest:
        events[-1]["operation"] = last
    return {"id": id, "store": store, "events": events}


def columns(*, aids=True, fields=None, **parts):
    trace = record().trace.model_dump() | parts
    return Columns(record(trace=trace, **fields or {}), aids=aids)


def shown(groups):
    return [entry for group in groups if not group.folded_as for entry in group.entries]


def folded(groups):
    return [(len(group.entries), group.folded_as) for group in groups if group.folded_as]


def words(pieces, change):
    return "".join(piece.text for piece in pieces if piece.change is change).strip()


def test_an_update_shows_the_words_that_it_dropped_and_added():
    [step] = shown(shown(columns().chains)[0].chain.steps)
    assert (words(step.text, Change.REMOVED), words(step.text, Change.ADDED)) == (
        "greyhound",
        "dog",
    )
    assert step.drops_words


@given(st.text("ab ,\n", max_size=40), st.text("ab ,\n", max_size=40))
def test_a_diff_without_its_removals_is_the_new_text(old, new):
    pieces = Marker([], aids=False).diff(DatedText(old), DatedText(new))
    assert "".join(piece.text for piece in pieces if piece.change is not Change.REMOVED) == new


def test_updates_that_change_nothing_fold():
    same = "Ann adopted a greyhound"
    chain = shown(columns(memories=[memory(same, same, same)]).chains)[0].chain
    assert (chain.changes, folded(chain.steps)) == (0, [(2, "no-change update")])


def test_a_long_chain_keeps_in_view_the_update_that_lost_a_relative_date():
    texts = ["Ann adopted Rex yesterday", "Ann adopted Rex yesterday, happily"]
    texts += ["Ann adopted Rex", "Ann has Rex", "Ann loves Rex"]
    fields = {"question": "When did Ann adopt Rex?", "reference_answer": "2 May 2023"}
    chain = shown(columns(memories=[memory(*texts)], fields=fields).chains)[0].chain
    assert [step.ref for step in shown(chain.steps)] == ["m1.3"]


def test_a_deletion_never_folds():
    texts = ["Ann adopted a greyhound", "Ann has a greyhound", "Ann has a greyhound"]
    chain = shown(columns(memories=[memory(*texts, last="delete")]).chains)[0].chain
    assert shown(chain.steps)[-1].event.operation == chain.last.operation == "delete"


def test_repeats_merge_and_keep_every_reference():
    same = "Ann adopted a greyhound"
    hits = [{"text": same, "store": store, "rank": 1} for store in ("Ann", "Bo")]
    laid_out = columns(memories=[memory(same), memory(same, id="b", store="Bo")], retrieved=hits)
    [initial], [chain], [hit] = map(shown, (laid_out.initial, laid_out.chains, laid_out.retrieved))
    assert (initial.refs, initial.stores) == (["m1.1", "m2.1"], ["Ann", "Bo"])
    assert (chain.refs, hit.refs, hit.memories) == (["m1", "m2"], ["r1", "r2"], ["m1", "m2"])


def test_unrelated_entries_fold_only_while_the_aids_are_on():
    memories = [memory("Bo likes sailing", id="b"), memory("Ann adopted a greyhound")]
    assert folded(columns(memories=memories).initial) == [(1, "unrelated")]
    plain = columns(memories=memories, aids=False)
    assert (folded(plain.initial), plain.facts) == ([], [])
    assert not any(piece.fact for card in shown(plain.initial) for piece in card.text)


def test_a_timestamp_that_moved_since_storage_is_pointed_out():
    hits = [{"text": "Ann adopted a dog", "timestamp": time} for time in (JULY, "2023-05-03")]
    assert [hit.stored_at for hit in shown(columns(retrieved=hits).retrieved)] == [MAY, ""]


def test_a_relative_date_shows_what_it_resolves_to():
    [card] = shown(columns(memories=[memory("Ann adopted a greyhound yesterday")]).initial)
    assert [piece.resolves_to for piece in card.text if piece.resolves_to] == ["2 May 2023"]


def test_nothing_extracted_is_not_the_same_as_nothing_recorded():
    nothing, unknown = columns(memories=[]), columns(memories=None)
    assert (nothing.extraction_recorded, nothing.turns[0].silent_stores) == (True, ["Ann"])
    assert (unknown.extraction_recorded, unknown.turns[0].silent_stores) == (False, [])
