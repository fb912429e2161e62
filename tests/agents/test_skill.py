import json
import re
import shlex

from opencode_introspect import __version__
from support.home import ROOT

MARKETPLACE = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text(encoding="utf-8"))
PLUGIN = ROOT / MARKETPLACE["plugins"][0]["source"]
SKILL = (PLUGIN / "skills/opencode-introspect/SKILL.md").read_text(encoding="utf-8")


def test_the_marketplace_offers_this_release_and_the_skill_that_install_writes(home):
    manifest = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text(encoding="utf-8"))
    assert manifest["name"] == MARKETPLACE["plugins"][0]["name"]
    assert manifest["version"] == __version__
    servers = json.loads((PLUGIN / ".mcp.json").read_text(encoding="utf-8"))["mcpServers"]
    assert servers == {"ocin": {"command": "ocin", "args": ["mcp"]}}

    home.run("install", "skill", "--apply")
    [installed] = home.path.rglob("SKILL.md")
    assert installed.read_text(encoding="utf-8") == SKILL


def test_the_front_matter_is_what_the_hosts_accept():
    name, description = re.match(r"---\nname: (.*)\ndescription: (.*)\n---\n", SKILL).groups()
    assert name == "opencode-introspect"
    assert len(description) <= 1024
    assert not re.search(": | #", description), "YAML would need quotes around that"


def test_every_command_that_the_skill_shows_runs(home):
    home.unpack("1.19.6")
    hit, moved = home.hits("discount")[0], home.path / "moved"
    moved.mkdir()
    examples = {"HANDLE": hit["handle"], "SESSION": hit["session_id"], "PATH": "pricing.py"}
    examples |= {"OLD": hit["directory"], "NEW": moved}
    commands = dict.fromkeys(re.findall(r"(?m)(?:^|`)ocin (\w[^`\n]*)", SKILL))
    assert len(commands) >= 16

    for command in commands:
        words = [examples.get(word, word) for word in shlex.split(command)]
        if words[0] == "resume":
            words.append("--print")
        if words[0] == "undo":
            home.run("move", examples["OLD"], moved, "--apply")
        # An empty PATH keeps `install` from asking this machine's scheduler anything.
        done = home.run(*words, status=None, env={"PATH": ""})
        assert done.returncode in ((0, 1) if words[0] in ("search", "doctor") else (0,)), (
            done.stderr
        )
