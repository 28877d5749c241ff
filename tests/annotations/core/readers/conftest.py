import json

import pytest

from annotations.core.readers import read_traces


@pytest.fixture
def read(tmp_path):
    """Everything that a file with this JSON content yields."""

    def read(content):
        path = tmp_path / "traces.json"
        path.write_text(json.dumps(content))
        return list(read_traces(path, name="traces.json"))

    return read
