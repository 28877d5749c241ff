import json

import pytest

from annotations.core.readers import trace_feeds


@pytest.fixture
def read(tmp_path):
    """Everything that a file with this JSON content yields."""

    def read(content):
        path = tmp_path / "traces.json"
        path.write_text(json.dumps(content))
        return list(trace_feeds([path], names=["traces.json"])[0].entries)

    return read
