import signal
import sys

import pytest

from memeval_site import cli


def test_an_interrupted_command_says_so(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["memeval"])
    monkeypatch.setattr(cli, "overview", lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert (ended.value.code, capsys.readouterr().err) == (130, "The command was interrupted.\n")
