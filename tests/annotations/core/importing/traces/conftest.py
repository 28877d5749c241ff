import json

import pytest

from annotations.core.importing.kinds import open_trace_files


@pytest.fixture
def read(tmp_path):
    """Everything that a file with this JSON content yields."""

    def read(content):
        path = tmp_path / "traces.json"
        path.write_text(json.dumps(content))
        return list(open_trace_files([path], names=["traces.json"])[0].entries)

    return read
