import math
import os
import signal
import subprocess
import sys
from operator import call

import pytest

from annotations.core.two_cores import map_on_two_cores


def test_results_keep_their_order():
    assert list(map_on_two_cores(abs, range(0, -2000, -1))) == list(range(2000))


@pytest.mark.parametrize(("items", "processes"), [(200, 1), (201, 2)])
def test_only_long_work_starts_a_second_process(items, processes):
    assert len(set(map_on_two_cores(call, [os.getpid] * items))) == processes


def test_a_fault_in_the_second_process_is_raised_in_the_first():
    with pytest.raises(ValueError, match=r"domain|nonnegative"):
        list(map_on_two_cores(math.sqrt, [1] * 200 + [-1]))


def number_unless_elsewhere(item):
    number, parent = item
    if os.getpid() != parent and number > 220:
        os.kill(os.getpid(), signal.SIGKILL)
    return number


def test_nothing_is_lost_if_the_second_process_dies():
    items = [(number, os.getpid()) for number in range(2000)]
    assert list(map_on_two_cores(number_unless_elsewhere, items)) == list(range(2000))


def test_a_bad_item_keeps_its_message_after_the_second_process_has_died():
    def items():
        yield from ((number, os.getpid()) for number in range(2000))
        raise ValueError("line 2001")

    with pytest.raises(ValueError, match="line 2001"):
        list(map_on_two_cores(number_unless_elsewhere, items()))


def test_the_second_process_prints_no_traceback(capfd):
    with pytest.raises(ZeroDivisionError):
        list(map_on_two_cores((1).__truediv__, [1] * 200 + [0]))
    assert capfd.readouterr().err == ""


def test_one_process_does_it_all_if_no_second_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert list(map_on_two_cores(abs, range(0, -300, -1))) == list(range(300))


def test_a_script_may_have_put_a_path_object_on_the_search_path(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    assert len(set(map_on_two_cores(call, [os.getpid] * 201))) == 2


def test_a_script_without_a_main_guard_runs_once_and_its_folder_shadows_nothing(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/annotations.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "script.py").write_text(
        "import operator, os\n"
        "from annotations.core.two_cores import map_on_two_cores\n"
        "print(len(set(map_on_two_cores(operator.call, [os.getpid] * 300))))"
    )
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(command, cwd=tmp_path / "data", capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")
