"""Imports point one way, and a quick command loads nothing heavy."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import opencode_introspect

PACKAGE = Path(opencode_introspect.__file__).parent
#: A part may import those on later lines.
LAYERS = (
    "__main__",
    "cli",
    "mcp web",
    "history",
    "keeping",
    "repair recap",
    "doctor sharing",
    "review accounting install salvage",
    "workspace",
    "given",
    "storage",
    "index render",
    "archive",
    "opencode shell sqlite_pages",
    "model",
    "support",
    "errors __init__",
)
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.split()}
HEAVY = """numpy rich msgspec re2 psutil jinja2 mcp starlette genai_prices kingfisher_sdk sqlite3
dataclasses inspect logging pathlib shutil subprocess hashlib concurrent asyncio""".split()


def imports():
    """Each file's part, with the modules that it imports, also inside functions."""
    for file in sorted(PACKAGE.rglob("*.py")):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from ((file, part, f"{node.module}.{name.name}") for name in node.names)
            elif isinstance(node, ast.Import):
                yield from ((file, part, name.name) for name in node.names)


def own_imports():
    for file, part, module in imports():
        package, _, rest = module.partition(".")
        if (
            package == PACKAGE.name
            and (target := rest.partition(".")[0]) in DEPTH
            and target != part
        ):
            yield str(file.relative_to(PACKAGE)), part, target


def test_imports_point_down():
    assert {part for _, part, _ in imports()} <= DEPTH.keys()
    assert [item for item in own_imports() if DEPTH[item[2]] <= DEPTH[item[1]]] == []


def test_interfaces_reach_the_data_only_through_history():
    allowed = {"history", "render", "model", "support", "errors", "mcp", "web"}
    wrong = [i for i in own_imports() if i[1] in ("cli", "mcp", "web") and i[2] not in allowed]
    assert wrong == []


def test_the_archive_the_index_and_rendering_know_nothing_of_opencode():
    blind = ("archive", "index", "render")
    assert [i for i in own_imports() if i[1] in blind and i[2] == "opencode"] == []


def test_only_opencode_names_its_tables_and_columns():
    # Names such as `directory` are left out, as the model has them too.
    theirs = re.compile(
        r"\b(time_(created|updated|archived)|(project|workspace|aggregate)_id|share_url"
        r"|session_(v2|message|part|inbox|input)|event_sequence)\b"
    )
    found = [
        (str(file.relative_to(PACKAGE)), name[0])
        for file in sorted(PACKAGE.rglob("*.py"))
        if file.relative_to(PACKAGE).parts[0] != "opencode"
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and (name := theirs.search(str(node.value)))
    ]
    assert found == []


def test_only_one_sqlite_is_in_the_process():
    assert [file for file, _, module in imports() if module.startswith("sqlite3")] == []


def modules_after(home, *arguments):
    program = f"""import sys
from opencode_introspect.cli.main import main
assert main({arguments}) == 0
print(*sys.modules, file=sys.stderr)"""
    done = subprocess.run(
        [sys.executable, "-c", program], env=home.env, capture_output=True, text=True, check=True
    )
    return done.stderr.splitlines()[-1].split()


@pytest.mark.parametrize("json", [[], ["--json"]])
@pytest.mark.parametrize(
    "command", [["list"], ["show", "latest"], ["search", "walnut"], ["usage"], ["files"]]
)
def test_a_quick_command_loads_nothing_heavy(home, command, json):
    home.unpack("1.2.27").run(*command)
    home.run("sync")
    loaded = modules_after(home, *command, *json)
    assert "apsw" in loaded
    assert [name for name in HEAVY if name in loaded] == []


def test_type_checkers_see_the_same_public_names_as_python():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text())
    declared = {
        name.asname for node in stub.body if isinstance(node, ast.ImportFrom) for name in node.names
    }
    assert declared == set(opencode_introspect.__all__)
    assert all(getattr(opencode_introspect, name).__name__ == name for name in declared)
    assert (PACKAGE / "py.typed").exists()


def test_a_search_does_not_load_the_model_of_sessions(home):
    home.unpack("1.2.27")
    for file in home.data.iterdir():
        os.utime(file, (0, 0))  # A file that has just changed is read again.
    home.run("sync")
    loaded = modules_after(home, "search", "walnut")
    assert "opencode_introspect.model.search" in loaded
    assert "opencode_introspect.model.session" not in loaded
