import gzip
import os

import pytest

from annotations.core.errors import BadFile
from annotations.core.importing.files import UserFile
from annotations.core.importing.files.user_file import text_lines

PACKED = gzip.compress(b"some text " * 100)


def test_progress_counts_up_to_the_size_on_disk(tmp_path):
    path = tmp_path / "data.gz"
    path.write_bytes(gzip.compress(os.urandom(600_000)))
    seen = []
    assert sum(map(len, UserFile.at(path, progress=seen.append).chunks())) == 600_000
    assert seen == sorted(seen)
    assert seen[0] < seen[-1] == path.stat().st_size


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "there is no such file"),
        (lambda path: path.mkdir(), "this is a folder"),
        (lambda path: os.mkfifo(path), "this is a pipe"),
        (lambda path: path.symlink_to(path), "it cannot be read"),
        (lambda path: path.write_bytes(PACKED[:-12]), "the gzip data stops short"),
        (lambda path: path.write_bytes(PACKED[:-8] + bytes(8)), "the gzip data is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_under_its_display_name(tmp_path, make, cause):
    make(tmp_path / "data")
    with pytest.raises(BadFile, match=f"^upload.json: {cause}"):
        list(UserFile.at(tmp_path / "data", name="upload.json").chunks())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("note", ["→ ✓ ✗", "charset=windows-1252 é", "记忆丢失了", "€5 ½ ±2°"])
def test_no_note_makes_a_table_pass_for_another_encoding(tmp_path, encoding, note):
    lines = ["source_key,label,note\n", *[f"0_1,1.1,{note}\n"] * 5]
    (tmp_path / "labels.csv").write_bytes("".join(lines).encode(encoding))
    assert list(text_lines(UserFile.at(tmp_path / "labels.csv"))) == lines


def test_a_tables_only_accent_may_come_late(tmp_path):
    lines = [*["0_1,1.1,plain words\n"] * 20_000, "0_2,1.1,café"]
    (tmp_path / "labels.csv").write_bytes("".join(lines).encode())
    assert list(text_lines(UserFile.at(tmp_path / "labels.csv"))) == lines


@pytest.mark.parametrize(
    ("note", "encoding"),
    [("记忆丢失了", "gbk"), ("Память", "cp1251"), ("błąd", "cp1250"), ("café", "cp1252")],
)
@pytest.mark.parametrize("ending", ["", "\n"])
def test_a_table_that_is_not_unicode_is_refused(tmp_path, note, encoding, ending):
    (path := tmp_path / "labels.csv").write_bytes(f"a,b\n0_1,{note}{ending}".encode(encoding))
    with pytest.raises(BadFile, match=r"line 2: .*save the file as UTF-8"):
        list(text_lines(UserFile.at(path)))
