import json

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(content, name="results.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return tmp_path / name

    return save
