"""Random imports of every kind, with people's work in between, and their undoing.

After an undo, the study must show what the same history shows without that import.
"""

from contextlib import suppress
from itertools import count

from django.core.management import CommandError
from django.db import transaction
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from annotations.core.errors import Conflict, Refused
from annotations.models import Case, Source
from annotations.services import steps
from annotations.services.discussion import notice_disputes
from annotations.services.settings import describe_trace_set
from diagnostics.services.deletion import plan_deletion
from tests.builders import label
from tests.diagnostics import undoing
from tests.diagnostics.undoing import imports, run, shown, undo
from tests.patterns import assert_patterns_hold

keys = st.sampled_from([("q1",), ("q1", "q2"), ("q2", "q3"), ("q1", "q2", "q3")])
outcomes = st.sampled_from(["2.3", "2.3", "1.1"])


def goes_whole(name):
    """An answer to a failed question stays while it has labels."""
    try:
        return not plan_deletion(Source.objects.get(name=name)).kept
    except Conflict:
        return False


class Imports(RuleBasedStateMachine):
    """What was refused is no part of the history."""

    def __init__(self, folder, ann, bob, rhea, undone):
        super().__init__()
        self.start = transaction.savepoint()
        self.folder, self.ann, self.bob, self.rhea, self.undone = folder, ann, bob, rhea, undone
        self.history, self.kinds, self.numbers = [], {}, count(1)

    def teardown(self):
        transaction.savepoint_rollback(self.start)

    def do(self, action, name=None):
        with suppress(CommandError, Refused):
            action()
            self.history.append((name, action))

    def take(self, kind, text, *options):
        number = next(self.numbers)
        path = self.folder / f"{kind}-{number}"
        # Each file differs, since one that is imported again counts as the same import.
        path.write_text(text + "\n" * number)
        self.kinds[path.name] = kind
        self.do(lambda: run(f"import_{kind}", "pets", path, *options), path.name)

    def replay(self, history):
        transaction.savepoint_rollback(self.start)
        for _, action in history:
            action()

    @initialize()
    def begin(self):
        self.take("traces", undoing.traces("q1", category="", trace={}))
        self.kinds.clear()

    @rule(
        keys=keys,
        changes=st.sampled_from([{}, {"category": ""}, {"setup": {"dataset": "Pets"}}]),
        options=st.sampled_from([(), ("--group", "one"), ("--base-model", "m")]),
    )
    def import_traces(self, keys, changes, options):
        self.take("traces", undoing.traces(*keys, **changes), *options)

    @rule(keys=keys, verdict=st.sampled_from(["CORRECT", "WRONG"]))
    def import_results(self, keys, verdict):
        self.take("traces", undoing.results(**dict.fromkeys(keys, verdict)))

    @rule(keys=keys)
    def import_failures(self, keys):
        self.take("traces", undoing.traces(*keys, response="", error="Timed out", trace={}))

    @rule(keys=keys, outcome=outcomes, whose=st.sampled_from(["--gold", "--annotator=ann"]))
    def import_labels(self, keys, outcome, whose):
        text = undoing.labels(f"note {len(self.history)}", **dict.fromkeys(keys, outcome))
        self.take("labels", text, whose, "--create-cases")

    @rule(keys=keys, outcome=outcomes)
    def import_verdicts(self, keys, outcome):
        text = undoing.verdicts(**dict.fromkeys(keys, outcome))
        self.take("verdicts", text, "--run", "theirs", "--create-cases")

    @rule(keys=keys)
    def import_dialogues(self, keys):
        self.take("dialogues", undoing.dialogues(*keys))

    @rule(outcome=outcomes)
    def label_and_open_the_inbox(self, outcome):
        if not Case.objects.filter(labels__annotator=self.bob.user).exists():
            self.do(lambda: label(self.bob, Case.objects.get(source_key="q1"), outcome))
        self.do(lambda: notice_disputes(access=self.ann))

    @rule(field=st.sampled_from(["dataset", "group"]))
    def describe(self, field):
        self.do(lambda: describe_trace_set(access=self.rhea, name="default", **{field: "mine"}))

    @precondition(lambda self: self.kinds.keys() & dict(self.history))
    @rule(data=st.data())
    def undo_an_import(self, data):
        name = data.draw(st.sampled_from([each for each in imports() if each in self.kinds]))
        if not goes_whole(name):
            return
        kind = self.kinds.pop(name)
        self.history.append(("undo", lambda: undo(name)))
        before = shown()
        undo(name)
        assert_patterns_hold()
        after = shown()
        run("undelete", "pets")
        assert shown() == before
        kept = [step for step in self.history if self.remains(step[0])]
        # Without the import, a later one may have been refused. There is then nothing to compare.
        with suppress(CommandError, Refused):
            self.replay(kept)
            assert after == shown()
            self.undone.add(kind)
        self.replay(self.history)

    def remains(self, name):
        return name in (None, self.history[0][0]) or name in self.kinds


def test_an_undo_leaves_what_the_history_would_without_that_import(
    ann, bob, rhea, tmp_path, monkeypatch
):
    monkeypatch.setattr(steps, "PAUSES", ())
    undone = set()
    run_state_machine_as_test(
        lambda: Imports(tmp_path, ann, bob, rhea, undone),
        settings=settings(max_examples=15, stateful_step_count=12, phases=[Phase.generate]),
    )
    assert len(undone) >= 3
