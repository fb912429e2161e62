"""Imports point one way, only an app's folder knows that app, and quick commands stay light."""

import ast
import inspect
import re
import subprocess
import sys
import typing
from collections import Counter
from pathlib import Path

import pytest

import opencode_introspect
from opencode_introspect import History

PACKAGE = Path(opencode_introspect.__file__).parent
#: A part may import those on later lines. `apps/*` is an app's folder, and `apps` the registry.
LAYERS = (
    "__main__",
    "cli",
    "mcp web",
    "masked_history",
    "history",
    "apps/*",
    "forget sync shrink",
    "backup export resume",
    "sql",
    "render",
    "recovery",
    "recap install digest",
    "review",
    "secrets files sessions",
    "search usage prompts mirror",
    "workspace",
    "index",
    "archive",
    "apps shell sqlite_pages",
    "pricing",
    "model",
    "support",
    "errors __init__",
)
DEPTH = {part: depth for depth, line in enumerate(LAYERS) for part in line.split()}
#: `install` sets up the config files of named hosts, and format 1 could hold only OpenCode.
MAY_KNOW_AN_APP = ("apps/", "install/", "archive/format1.py")
HEAVY = """numpy rich.console msgspec re2 psutil jinja2 mcp starlette genai_prices kingfisher_sdk
sqlite3 dataclasses inspect logging pathlib shutil subprocess hashlib concurrent asyncio""".split()


def sources():
    for file in sorted(PACKAGE.rglob("*.py")):
        yield file.relative_to(PACKAGE).as_posix(), ast.parse(file.read_text(encoding="utf-8"))


def part_of(path):
    first, *rest = path.removesuffix(".py").split("/")
    is_an_app = first == "apps" and rest and (PACKAGE / "apps" / rest[0]).is_dir()
    return "apps/*" if is_an_app else first


def imported_modules(tree):
    """All that a file imports when it runs, also inside functions."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            yield from imported_modules(node)


def own_imports():
    """Each file's path, with each module of another part that it imports, as a path."""
    for path, tree in sources():
        for module in imported_modules(tree):
            package, _, rest = module.partition(".")
            target = rest.replace(".", "/")
            if package == PACKAGE.name and part_of(target) in DEPTH.keys() - {part_of(path)}:
                yield path, target


def is_result_type(path):
    """A feature's `results` module holds only types, so any part may import it."""
    return path.removesuffix(".py").split("/")[1:2] == ["results"]


def test_imports_point_down():
    assert {part_of(path) for path, _ in sources()} <= DEPTH.keys()
    upward = [
        (path, target)
        for path, target in own_imports()
        if DEPTH[part_of(target)] <= DEPTH[part_of(path)]
        and not is_result_type(target)
        and not path.startswith(("apps/protocol.py", "install/"))
    ]
    assert upward == []


def test_result_types_need_no_other_code():
    needed = {
        part_of(t) for path, t in own_imports() if is_result_type(path) and not is_result_type(t)
    }
    assert needed <= {"model", "errors", "apps"}


def test_interfaces_reach_the_data_only_through_history():
    allowed = {"history", "masked_history", "render", "model", "support", "errors", "mcp", "web"}
    wrong = [
        (path, target)
        for path, target in own_imports()
        if part_of(path) in ("cli", "mcp", "web")
        and part_of(target) not in allowed
        and not is_result_type(target)
        and not target.startswith(("apps/titles", "sessions/excerpts"))
    ]
    assert wrong == []


def test_only_the_registry_leads_to_an_app():
    direct = [
        (path, target)
        for path, target in own_imports()
        if part_of(target) == "apps/*" and not path.startswith(MAY_KNOW_AN_APP)
    ]
    assert direct == []


def test_no_app_imports_another():
    crossing = [
        (path, module)
        for path, tree in sources()
        for module in imported_modules(tree)
        if part_of(path) == "apps/*" == part_of("/".join(module.split(".")[1:]))
        and module.split(".")[2] != path.split("/")[1]
    ]
    assert crossing == []


def test_only_an_apps_folder_has_its_words():
    # Names such as `directory` and `read` are left out, as the model has them too.
    stored_words = (
        r"\b(time_(created|updated|archived)|(project|workspace|aggregate)_id|share_url"
        r"|session_(v2|message|part|inbox|input)|event_sequence|ses_\w*|oldString|newString"
        r"|patchText|step-(start|finish)|tool-calls|workdir|todowrite"
        r"|parentUuid|isSidechain|toolUseResult|old_string|new_string|TodoWrite)\b"
    )
    found = []
    for file in sorted(PACKAGE.rglob("*")):
        path = file.relative_to(PACKAGE).as_posix()
        if file.suffix in (".py", ".html", ".js") and not path.startswith(MAY_KNOW_AN_APP):
            # A command's help, and the library's first line, say which apps the product is for.
            may_name_it = path.startswith(("cli/", "__init__.py"))
            pattern = stored_words if may_name_it else rf"{stored_words}|\bOpenCode\b|Claude Code"
            found += [(path, match[0]) for match in re.finditer(pattern, file.read_text("utf-8"))]
    assert found == []


def test_no_two_public_classes_have_one_name():
    names = Counter(
        node.name for _, tree in sources() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


def test_the_types_of_every_history_method_can_be_resolved():
    methods = [method for _, method in inspect.getmembers(History, inspect.isroutine)]
    hints = {m.__name__: typing.get_type_hints(m) for m in methods if m.__name__[0] != "_"}
    assert all("return" in hint for hint in hints.values())
    assert hints["search"]["return"] == list[opencode_introspect.Hit]


def test_only_one_sqlite_is_in_the_process():
    modules = {module for _, tree in sources() for module in imported_modules(tree)}
    assert [module for module in modules if module.startswith("sqlite3")] == []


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
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text(encoding="utf-8"))
    declared = {
        name.asname for node in stub.body if isinstance(node, ast.ImportFrom) for name in node.names
    }
    assert declared == set(opencode_introspect.__all__)
    assert all(getattr(opencode_introspect, name).__name__ == name for name in declared)
    assert (PACKAGE / "py.typed").exists()
