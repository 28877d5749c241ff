"""What programs can rely on, flattened into lines: a later version may only add some."""

import inspect
import re

from django.core.management import get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

from annotations import recorder
from annotations.core.records import CaseRecord
from tests.real_data import ROOT

APPS = ("annotations", "diagnostics", "memeval_site")
PROSE = {"description", "summary", "title", "tags", "examples"}


def command_lines():
    for name, app in get_commands().items():
        if app in APPS and name != "migrate":
            command = load_command_class(app, name)
            inherited = command.suppressed_base_arguments
            actions = command.create_parser("memeval", name)._actions
            for position, action in enumerate(a for a in actions if not a.option_strings):
                yield f"command {name} argument {position}"
                yield from (f"command {name} argument {position} {c}" for c in action.choices or ())
            for action in actions:
                for flag in set(action.option_strings) - inherited:
                    yield f"command {name} {flag}"
                    yield from (f"command {name} {flag} {each}" for each in action.choices or ())


def recorder_lines():
    for name in recorder.__all__:
        yield f"python {name}"
        exported = getattr(recorder, name)
        for method, function in [("", exported), *inspect.getmembers(exported)]:
            public = method == "__init__" or not method.startswith("_")
            if public and inspect.isfunction(function) and function.__module__.startswith(APPS):
                parameters = inspect.signature(function).parameters
                yield from (f"python {name}.{method} {each}" for each in parameters)


def schema_lines(path, node):
    if isinstance(node, dict):
        for key, value in node.items():
            # A property may be called "title" too.
            if key not in PROSE or path.endswith(" properties"):
                yield from schema_lines(f"{path} {key}", value)
    elif isinstance(node, list):
        for each in node:
            name = each.get("name", "") if isinstance(each, dict) else ""
            yield from schema_lines(f"{path} {name}".rstrip(), each)
    else:
        yield f"{path} {node}"


def surface():
    api = SchemaGenerator().get_schema(public=True)
    return {
        *command_lines(),
        *recorder_lines(),
        *schema_lines("api", api["paths"]),
        *schema_lines("api", api["components"]),
        *schema_lines("native", CaseRecord.model_json_schema()),
    }


def documented(lines):
    """Leave out the Python names that the manual does not show, since nothing promises them."""
    manual = (ROOT / "docs/recording.md").read_text("utf-8")
    code = " ".join(re.findall(r"```.*?```|`.*?`", manual, re.DOTALL))
    words = {"self", *re.findall(r"\w+", code)}

    def is_shown(name, parameter=None):
        if parameter is None:
            return name in words
        owner, method = name.split(".")
        called = owner if method in ("", "__init__") else method
        return f"{called}(" in code and parameter in words

    return [line for line in lines if line.split()[0] != "python" or is_shown(*line.split()[1:])]
