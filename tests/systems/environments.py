"""An environment for each memory system, beside the project's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(sys.prefix, "systems")
PACKAGES = {
    "mem0-1": [["mem0ai==1.0.11"]],
    "mem0-2": [["mem0ai>=2.2,<3"]],
    "graphiti": [["graphiti-core==0.31.2", "kuzu==0.11.3", "httpx"]],
    "langmem": [["langmem==0.0.30", "orjson"]],
    "memoryos": [["faiss-cpu"], ["--no-deps", "memoryos-pro==0.1.0"]],
    "zep-3": [["zep-cloud==3.30.0"]],
    "zep-4": [["zep-cloud==4.0.1"]],
    "openclaw": [],
}
OPENCLAW = "openclaw@2026.9.6"


def system_of(name):
    return name.partition("-")[0]


def environment(name):
    folders = [
        FOLDER / name / "bin",
        FOLDER / name / "node/bin",
        FOLDER / name / "node_modules/.bin",
    ]
    return os.environ | {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}


def build(name):
    folder, uv = FOLDER / name, [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run(
        [*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True
    )
    for packages in (["--editable", ROOT], *PACKAGES[name]):
        subprocess.run(
            [*uv, "pip", "install", "--python", folder / "bin/python", *packages], check=True
        )
    if name == "openclaw" and not (folder / "node_modules/.bin/openclaw").exists():
        if shutil.which("micromamba"):
            node = [
                "create",
                "--quiet",
                "--yes",
                "--prefix",
                folder / "node",
                "--channel",
                "conda-forge",
                "nodejs=24",
            ]
            subprocess.run(["micromamba", *node], check=True)
        if not shutil.which("npm", path=environment(name)["PATH"]):
            sys.exit("OpenClaw needs Node 24 on the PATH, or micromamba to install it.")
        options = [
            "--silent",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            "--prefix",
            folder,
        ]
        subprocess.run(["npm", "install", *options, OPENCLAW], env=environment(name), check=True)
