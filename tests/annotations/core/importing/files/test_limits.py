import gzip
import json
import tracemalloc
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.files import UserFile, json_items, limits
from annotations.core.importing.files.sheets import open_archive


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


def test_a_file_past_the_limit_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(BadFile, match="larger than the limit of 2,000 MB"):
        json_items(UserFile.at(path))


def test_a_gzip_bomb_is_refused_near_its_start(path):
    path.write_bytes(gzip.compress(b'{"a": 1}\n') + gzip.compress(b"\n" * 10_000_000) * 100)
    seen = []
    with pytest.raises(BadFile, match="more than the limit of 500 times its size"):
        list(json_items(UserFile.at(path, progress=seen.append)))
    assert seen[-1] < path.stat().st_size / 4


def test_the_unpacked_size_has_a_limit(path, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    path.write_bytes(gzip.compress(json.dumps([1] * 1000).encode()))
    with pytest.raises(BadFile, match="unpacks to more than the limit"):
        list(json_items(UserFile.at(path)))


@pytest.mark.parametrize("layout", ['[{"a": "%s"}]', '{"a": 1}\n{"a": "%s"}\n'])
def test_a_record_past_the_limit_is_refused_before_its_end(path, monkeypatch, layout):
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 500_000)
    path.write_text(layout % ("x" * 5_000_000))
    seen = []
    with pytest.raises(BadFile, match="the record is larger than the limit"):
        list(json_items(UserFile.at(path, progress=seen.append)))
    assert seen[-1] < 1_500_000


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 100_000])
def test_nesting_has_a_limit(path, depth):
    path.write_text("[" * (limits.NESTING + 1) + "]" * limits.NESTING + ",")
    with path.open("a") as file:
        file.write("[" * depth + "]" * depth + "]")
    records = json_items(UserFile.at(path))
    assert next(records).place == "record 1"
    with pytest.raises(BadFile, match="nested deeper than the limit of 100 levels"):
        next(records)


@pytest.mark.parametrize(
    ("opening", "between", "closing"), [("", "\n", ""), ("[", ",", "]"), ('{"a": [', ",", "]}")]
)
def test_memory_does_not_grow_with_the_file(path, opening, between, closing):
    record = json.dumps({"id": 1, "text": "word " * 2000})
    path.write_text(opening + between.join([record] * 2500) + closing)
    tracemalloc.start()
    count = sum(1 for _ in json_items(UserFile.at(path)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 2500
    assert peak < path.stat().st_size / 4


def test_an_archive_is_opened_only_within_the_limit(path, monkeypatch):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "x" * 5000)
    with open_archive(UserFile.at(path)) as file:
        assert ZipFile(file).namelist() == ["sheet.xml"]
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1000)
    with pytest.raises(BadFile, match="unpacks to more than"), open_archive(UserFile.at(path)):
        pass


def test_a_damaged_archive_is_refused(path):
    path.write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(BadFile, match="damaged"), open_archive(UserFile.at(path)):
        pass
