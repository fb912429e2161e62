"""`prompts` lists a custom command or a skill of OpenCode as the user typed it."""

import json
import sys

import pytest

from support.real import OpenCode, sealed

SHOP = "/home/dev/code/shop"
DEPLOY = "Deploy the shop to $1, and then write to $2 that it is done."
TESTS = "Run all the tests, and fix what fails."


def typed(home):
    return [prompt["text"] for prompt in reversed(home.json("prompts"))]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8", newline="")


@pytest.mark.parametrize(
    ("template", "stored", "shown"),
    [
        (DEPLOY, DEPLOY.replace("$1", "test").replace("$2", "the team"), "/ship test the team"),
        (DEPLOY, "Deploy the shop to test, and then stop.", None),
        (TESTS, TESTS, "/ship"),
        (TESTS, f"{TESTS}\n\ntax", "/ship tax"),
        (TESTS, f"{TESTS} Now!", None),
        (f"$ARGUMENTS\n\n{TESTS}\n!`git diff`\nBe brief.", f"{TESTS}\n+1\nBe brief.", "/ship"),
        ("Fix $ARGUMENTS", "Fix the tax", None),
    ],
)
def test_a_prompt_is_shown_as_the_command_whose_template_it_fits(
    home, writer, template, stored, shown
):
    shop = home.path / "shop"
    write(shop / ".opencode/commands/ship.md", f"---\ndescription: Ship\n---\n{template}\n")
    writer.prompt(writer.session(directory=str(shop)), stored)
    writer.prompt(writer.session(directory=str(home.path / "other")), stored)
    assert typed(home) == [shown or stored, stored]


@pytest.mark.parametrize(
    ("content", "stored"),
    [
        (f"\ufeff---\r\nagent: x\r\n---\r\n{TESTS}\r\nNow.\r\n".encode(), f"{TESTS}\r\nNow."),
        (f"{TESTS} Café".encode("cp1252"), f"{TESTS} Caf\ufffd"),
    ],
)
def test_a_template_may_be_saved_on_windows(home, writer, content, stored):
    (home.path / ".opencode/commands").mkdir(parents=True)
    (home.path / ".opencode/commands/ship.md").write_bytes(content)
    writer.prompt(writer.session(), stored)
    assert typed(home) == ["/ship"]


def test_a_relative_folder_or_a_network_path_is_not_opened(home, writer):
    write(home.path / "shop/.opencode/commands/ship.md", TESTS)
    for folder in ("shop", f"/{home.path.as_posix()}/shop"):
        writer.prompt(writer.session(directory=folder), TESTS)
    assert typed(home) == [TESTS, TESTS]


@pytest.mark.skipif(sys.platform == "win32", reason="A link needs a privilege.")
def test_a_link_is_followed_only_to_markdown(home, writer):
    commands = home.path / ".opencode/commands"
    commands.mkdir(parents=True)
    for name, target, content in (("ship", "dotfiles/a.md", TESTS), ("key", "id_rsa", "k" * 40)):
        write(home.path / target, content)
        (commands / f"{name}.md").symlink_to(home.path / target)
        writer.prompt(writer.session(), content)
    assert typed(home) == ["/ship", "k" * 40]


def test_commands_are_recognized_in_what_real_opencode_stores(home):
    config = home.path / ".config/opencode"
    write(config / "commands/ops/deploy.md", DEPLOY)
    plan = {"template": "Plan this change, and wait for my answer: $ARGUMENTS"}
    write(config / "opencode.jsonc", json.dumps({"command": {"plan": plan}}))
    skill = "---\nname: tidy\ndescription: Tidies\n---\nRemove what is unused."
    write(config / "skills/tidy/SKILL.md", skill)
    (home.path / "code/shop").mkdir(parents=True)
    for command in ("ops/deploy", "plan", "tidy"):
        sealed(home, f"{OpenCode('1.19.6').conversation(SHOP, 'cart')} --command {command}")

    assert typed(home) == ["/ops/deploy cart", "/plan cart", "/tidy cart"]
    assert "Deploy the shop to cart" in home.run("search", "Deploy the shop").stdout
