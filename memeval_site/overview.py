"""The list of commands. It reads their source, since loading them all would take a second."""

import ast
import textwrap
from pathlib import Path

APPS = ("annotations", "diagnostics", "memeval_site")
FIRST_STEPS = ["demo", "diagnose", "compare", "serve", "add_user", "import_traces"]


def overview() -> str:
    root = Path(__file__).resolve().parent.parent
    files = (path for app in APPS for path in (root / app).glob("management/commands/[a-z]*.py"))
    own = {path.stem: _help(path) for path in files}
    lines = ["usage: memeval COMMAND [options]", ""]
    for name in [*FIRST_STEPS, *sorted(own.keys() - FIRST_STEPS)]:
        lines += textwrap.wrap(
            own[name], 100, initial_indent=f"  {name:<18}", subsequent_indent=" " * 20
        )
    lines += [
        "",
        "`memeval COMMAND --help` shows a command's options.",
        "Django's own commands work too; `memeval help --commands` lists them all.",
    ]
    return "\n".join(lines) + "\n"


def _help(path: Path) -> str:
    classes = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef))
    assigned = (line for node in classes for line in node.body if isinstance(line, ast.Assign))
    return str(
        next(
            ast.literal_eval(line.value)
            for line in assigned
            if ast.unparse(line.targets[0]) == "help"
        )
    )
