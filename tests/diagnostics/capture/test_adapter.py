import os
import subprocess
import sys

from tests.real_data import ROOT

SCRIPT = """
import pkgutil, sys
import diagnostics.capture
from annotations.core.recording.log import MemoryLog
from memeval_site.capture.system import Context, MemorySystem

class Mine(MemorySystem):
    pass

print(Context(log=MemoryLog(), models=None, top_k=3).top_k)
for module in pkgutil.walk_packages(diagnostics.capture.__path__, "diagnostics.capture."):
    __import__(module.name)
print("diagnostics.capture.runner" in sys.modules, "django.db" in sys.modules)
"""


def test_the_adapter_protocol_and_all_of_capture_import_in_a_plain_script(tmp_path):
    home = tmp_path / "home"
    environment = os.environ | {"PYTHONPATH": str(ROOT), "MEMEVAL_HOME": str(home)}
    environment.pop("DJANGO_SETTINGS_MODULE", None)
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("3\nTrue False\n", "")
    assert not home.exists()
