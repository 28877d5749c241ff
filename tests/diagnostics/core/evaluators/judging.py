"""An invented case, and judges that follow a script without a server."""

import json
from types import SimpleNamespace

from annotations.core.labelling.guideline import default_guideline
from annotations.core.records import CaseRecord
from annotations.core.trace import Event, Hit, Memory, Trace, Turn
from diagnostics.core.evaluators.panels import Panel, judge_alone
from diagnostics.core.evaluators.plan import JudgeSettings, Plan, Snapshot
from diagnostics.core.evaluators.protocols import Protocol
from diagnostics.core.llm.providers import Model
from tests.scripted_server import Received

TRACE = Trace(
    evidence=(Turn(id="t1", speaker="Ines", text="We named the boat Petrel.", timestamp="3 May"),),
    memories=(
        Memory(
            id="a",
            events=(
                Event(operation="add", text="Has a boat named Petrel", source_turns=("t1",)),
                Event(operation="update", text="Enjoys sailing"),
            ),
        ),
    ),
    retrieved=(Hit(text="Repainted the hull", rank=1),),
)


def boat_case(**trace):
    return CaseRecord(
        id="q1",
        question="What is the boat called?",
        reference_answer="Petrel",
        response="Gannet",
        trace=TRACE.model_copy(update=trace),
    )


class ScriptedChat:
    def __init__(self, script):
        self.script = script
        self.requests = []

    def ask(self, request, read):
        received = Received("", {}, {"messages": request.messages})
        self.requests.append(received)
        answer = self.script(received)
        return read(answer if isinstance(answer, str) else json.dumps(answer))


def panelist(script, name="judge", budget=100_000):
    return SimpleNamespace(name=name, chat=ScriptedChat(script), budget=budget)


def panel_of(*judges, guideline=None, **plan):
    def settings(judge):
        limits = {"context_tokens": judge.budget + 1, "reply_tokens": 1}
        model = Model(provider="openai", name=judge.name, base_url="", **limits)
        return JudgeSettings(
            name=judge.name, model=model, key_env="", timeout_seconds=1, prices=None
        )

    snapshot = Snapshot.model_construct(
        plan=Plan(strategy="any", panel=[judge.name for judge in judges], **plan),
        judges=tuple(map(settings, judges)),
        guideline=guideline or default_guideline(),
    )
    return Panel(snapshot, {judge.name: judge.chat for judge in judges})


def alone(judge, case=None, protocol=Protocol.STAGED):
    return judge_alone(case or boat_case(), panel_of(judge, protocol=protocol))
