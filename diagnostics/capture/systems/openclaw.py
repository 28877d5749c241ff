"""OpenClaw's agent, asked to save each session to its memory files."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from rapidfuzz import fuzz, process

from annotations.core.batches import by_key
from annotations.core.errors import Refused
from annotations.core.trace import Hit, Turn
from diagnostics.capture.adapter import Context, UsualCalls
from diagnostics.capture.library import Held, LibrarySystem, model_settings
from diagnostics.core.llm.chat import spoken_line
from diagnostics.core.llm.prompts import prompt

INSTALL = "npm install --global openclaw@2026.9.6"
FILES = ("MEMORY.md", "USER.md", "memory/**/*.md")
IN_EVERY_PROMPT = {"MEMORY.md": (20_000, 14_917, 4_972), "USER.md": (4_000, 2_922, 974)}
"""The characters that a file may have, and those that a longer one keeps of its start and end."""
TOOLS = ["read", "write", "edit"]
DEADLINE_SECONDS = 1800
CONTEXT_TOKENS = 128_000
_OFFLINE = {"OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_OFFLINE": "1"}
_INHERITED = ("PATH", "LANG", "SYSTEMROOT")
REWORDED = 60
"""An entry this similar to one that vanished from its file, in per cent, is that one changed."""
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")


class Entry(NamedTuple):
    """A list item or a paragraph."""

    file: str
    heading: str
    text: str
    lines: range
    id: str = ""


class MemoryFiles:
    """Markdown files as entries that keep their identity from one version to the next."""

    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self._folder, self._patterns = folder, patterns
        self._numbers = count(1)
        self.entries: list[Entry] = []

    def read(self) -> list[Entry]:
        paths = sorted(path for pattern in self._patterns for path in self._folder.glob(pattern))
        fresh = [
            entry
            for path in paths
            for entry in _entries(
                path.relative_to(self._folder).as_posix(), path.read_text("utf-8", "replace")
            )
        ]
        unchanged = by_key((entry.text, entry) for entry in self.entries)
        ids = [same.pop(0).id if (same := unchanged.get(each.text)) else "" for each in fresh]
        gone = {each.id: each for left in unchanged.values() for each in left}
        self.entries = [
            each._replace(id=key or self._identify(each, gone))
            for each, key in zip(fresh, ids, strict=True)
        ]
        return self.entries

    def shortened(self, file: str, most: int, head: int, tail: int) -> list[Entry]:
        """A file's entries or, if it is too long, what its start and its end hold of them."""
        entries = {n: each for each in self.entries if each.file == file for n in each.lines}
        if not entries:
            return []
        content = (self._folder / file).read_text("utf-8", "replace").rstrip()
        if len(content) > most:
            # The lines keep their numbers, by which the entries are known.
            gap = "\n" * content[head:-tail].count("\n") or " "
            content = content[:head] + gap + content[-tail:]
        left = (each for each in _entries(file, content) if each.lines.start in entries)
        return [entries[each.lines.start]._replace(text=each.text) for each in left]

    def _identify(self, entry: Entry, gone: dict[str, Entry]) -> str:
        texts = {key: each.text for key, each in gone.items() if each.file == entry.file}
        if match := process.extractOne(entry.text, texts, scorer=fuzz.ratio, score_cutoff=REWORDED):
            return gone.pop(match[2]).id
        return f"entry-{next(self._numbers)}"


def _entries(file: str, content: str) -> Iterator[Entry]:
    heading, block = "", list[str]()
    for number, line in enumerate([*content.split("\n"), ""], 1):
        is_heading = line.startswith("#")
        if block and (is_heading or not line.strip() or _ITEM.match(line)):
            yield Entry(file, heading, " ".join(block), range(number - len(block), number))
            block = []
        if is_heading:
            heading = line.lstrip("#").strip()
        elif line.strip():
            block.append(line[item.end() if (item := _ITEM.match(line)) else 0 :].strip())


class OpenClawMemory(LibrarySystem):
    name = "openclaw"
    searches_deeper = False  # Each search takes many seconds.
    usual_calls = UsualCalls(per_write=3, prompt_tokens=5_000)

    def __init__(self, context: Context) -> None:
        settings = {
            "top_k": f"{context.top_k} chunks",
            "min_score": 0,
            "always_shown": " and ".join(IN_EVERY_PROMPT),
            "tools": f"{' '.join(TOOLS)} in the workspace",
            "dreaming": "off",
            "transcripts_indexed": "no",
            "dated_files": "lose half their score every 30 days",
            **model_settings(context),
        }
        super().__init__(context, _version(), settings)
        self._indexed = False

    def ingest(self, turns: Sequence[Turn]) -> None:
        message = self.folder / "message.txt"
        said = "\n".join(map(spoken_line, turns))
        message.write_text(
            prompt("openclaw", date=turns[0].timestamp or "not known", conversation=said), "utf-8"
        )
        session = ("--agent", "main", "--session-id", str(uuid4()), f"--timeout={DEADLINE_SECONDS}")
        self._run("agent", "--local", *session, "--message-file", str(message), "--json")
        held = (
            Held(e.id, e.text, e.file, {"heading": e.heading} if e.heading else {})
            for e in self._files.read()
        )
        self.note_changes(held, turns)
        self._indexed = False

    def search(self, question: str) -> Sequence[Hit]:
        """The chunks that it finds, whose entries share a rank, and what every prompt holds."""
        if not self._indexed:
            self._run("memory", "index", "--force")
            self._indexed = True
        limits = (f"--max-results={self.context.top_k}", "--min-score=0")
        found = self._run("memory", "search", f"--query={question}", *limits, "--json")
        hits: dict[str, Hit] = {}
        for rank, chunk in enumerate(json.loads(found)["results"], 1):
            for entry in self._files.entries:
                overlaps = (
                    entry.lines.start <= chunk["endLine"] and chunk["startLine"] < entry.lines.stop
                )
                if entry.file == chunk["path"] and overlaps:
                    hits.setdefault(entry.id, _hit(entry, rank, chunk["score"]))
        for file, kept in IN_EVERY_PROMPT.items():
            for entry in self._files.shortened(file, *kept):
                hits.setdefault(entry.id, _hit(entry))
        return list(hits.values())

    @cached_property
    def _files(self) -> MemoryFiles:
        return MemoryFiles(self.folder / "workspace", FILES)

    def _run(self, *arguments: str) -> str:
        done = subprocess.run(
            [_program(), *arguments],
            env=self._environment,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            # Its own deadline comes first, and says more.
            timeout=DEADLINE_SECONDS + 60,
        )
        self.models.check()
        if done.returncode:
            raise Refused(
                f"openclaw {arguments[0]} failed: {(done.stderr or done.stdout).strip()[-500:]}"
            )
        return done.stdout

    @cached_property
    def _environment(self) -> dict[str, str]:
        """It inherits no key, and has no home but the dialogue's folder."""
        config = self.folder / "openclaw.json"
        config.write_text(json.dumps(self._configuration()), "utf-8")
        (self.folder / "workspace").mkdir()
        return {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            **dict.fromkeys(("HOME", "TMPDIR", "OPENCLAW_HOME"), str(self.folder)),
            "OPENCLAW_STATE_DIR": str(self.folder / "state"),
            "OPENCLAW_CONFIG_PATH": str(config),
            **_OFFLINE,
        }

    def _configuration(self) -> dict[str, Any]:
        server, off = {"baseUrl": self.gateway.url, "apiKey": self.gateway.key}, {"enabled": False}
        model = {
            "id": "model",
            "name": self.models.chat_model,
            "contextWindow": CONTEXT_TOKENS,
            "maxTokens": 8_000,
        }
        return {
            "models": {
                "mode": "replace",
                "catalogRefresh": off,
                "providers": {"capture": server | {"api": "openai-completions", "models": [model]}},
            },
            "agents": {
                "defaults": {
                    "workspace": str(self.folder / "workspace"),
                    "model": {"primary": "capture/model"},
                    "skipBootstrap": True,
                    "skills": [],
                }
            },
            "memory": {
                "search": {
                    "provider": "openai-compatible",
                    "model": self.models.embedding_model,
                    "remote": server,
                    "rememberAcrossConversations": False,
                }
            },
            "tools": {
                "allow": TOOLS,
                "fs": {"workspaceOnly": True},
                "toolSearch": False,
                "codeMode": off,
            },
            "plugins": {
                "allow": ["memory-core"],
                "entries": {"memory-core": {"config": {"dreaming": off}}},
            },
            "logging": {"file": str(self.folder / "openclaw.log")},
            "update": {"checkOnStart": False},
            "telemetry": off,
        }


def _hit(entry: Entry, rank: int | None = None, score: float | None = None) -> Hit:
    return Hit(
        text=entry.text,
        store=entry.file,
        rank=rank,
        score=score,
        timestamp=entry.heading,
        memory_id=entry.id,
    )


def _program() -> str:
    if found := shutil.which("openclaw"):
        return found
    raise Refused(f"openclaw is not on the PATH. With Node 24, install it with: {INSTALL}")


@cache
def _version() -> str:
    offline = os.environ | _OFFLINE
    done = subprocess.run([_program(), "--version"], env=offline, capture_output=True, text=True)
    if done.returncode or not (version := re.search(r"\d+\.\d+\S*", done.stdout)):
        raise Refused(f"openclaw does not start: {done.stderr.strip()[-300:]}")
    return version[0]
