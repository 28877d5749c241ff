import shlex
from io import StringIO

import pytest
from django.core.management import call_command

from tests.diagnostics.capture.inputs import kind_of, model
from tests.samples import read_traces
from tests.scripted_server import ScriptedServer


class Captures:
    """The `capture` command, pointed at a scripted server and one folder."""

    def __init__(self, server, folder):
        self.server = server
        self.folder = folder

    def arguments(self, file, *more):
        model = ("--model", "scripted", "--base-url", self.server.url)
        return ["capture", str(file), "-o", str(self.folder), *model, *map(str, more)]

    def run(self, file, *more):
        self.server.requests.clear()
        self.out, self.err = StringIO(), StringIO()
        call_command(*self.arguments(file, *more), stdout=self.out, stderr=self.err)

    def cases(self, name):
        path = self.folder / f"{name}.jsonl"
        return list(read_traces(path)) if path.stat().st_size else []

    def sent(self, kind):
        return [request for request in self.server.requests if kind_of(request) == kind]

    def run_printed_imports(self):
        for line in self.out.getvalue().splitlines():
            if words := shlex.split(line, comments=True):
                call_command(*words[1:])


@pytest.fixture
def captures(tmp_path):
    with ScriptedServer(model) as server:
        yield Captures(server, tmp_path / "my run")
