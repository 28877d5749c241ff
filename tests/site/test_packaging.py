"""The wheel, built from the files that Docker is given and installed outside the checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.installation import Installation
from tests.real_data import ROOT
from tests.site.visitor import Visitor, printed_passwords


def python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def site_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = folder / "source"
    source.mkdir()
    for name in re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, source)
    [wheel] = folder.glob("memeval_workbench-*.whl")
    target = folder / "site-packages"
    offline = ("--no-deps", "--no-index", "--disable-pip-version-check")
    python("-m", "pip", "install", *offline, "--no-compile", "--target", target, wheel)
    return target


@pytest.fixture
def installed(site_packages, tmp_path):
    program = [site_packages / "bin" / "memeval"]
    installation = Installation(tmp_path, program=program, PYTHONPATH=str(site_packages))
    yield installation
    installation.stop()


def test_the_wheel_holds_three_packages_and_every_file_of_theirs(site_packages):
    def files(folder):
        found = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder) for path in found if "__pycache__" not in path.parts}

    packages = {"annotations", "diagnostics", "memeval_site"}
    top = {path.name for path in site_packages.iterdir() if path.suffix != ".dist-info"}
    assert top == {*packages, "bin"}
    for name in packages:
        assert files(ROOT / name) <= files(site_packages / name)
    for name in ("templates", "static"):
        assert files(ROOT / name) == files(site_packages / "memeval_site" / name)


def test_demo_and_serve_give_pages_static_files_and_the_admin(installed):
    demo = installed.serve("demo", "--port", 0, "--no-browser")
    installed.environment["MEMEVAL_HOME"] = str(installed.home / "demo")
    for server in (demo, installed.serve()):
        visitor = Visitor(server).sign_in("researcher", printed_passwords(demo)["researcher"])
        assert "Demo: memory faults" in visitor.read("/studies/demo/")
        assert "Runs" in visitor.read("/admin/")
        assert visitor.read("/static/css/site.css") == (ROOT / "static/css/site.css").read_text()
        assert "#header" in visitor.read("/static/admin/css/base.css")
