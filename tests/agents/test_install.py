import json
import os
import plistlib
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from opencode_introspect.install.jsonc import JsoncDocument
from support.home import OCIN, TOOLS
from support.real import require
from support.systems import posix_only

CONFIG = ".config/opencode/opencode.json"
PLUGIN = ".config/opencode/plugins/opencode-introspect.js"
SKILL = ".claude/skills/opencode-introspect/SKILL.md"
UNITS = ".config/systemd/user/ocin-sync"
ENTRY = {"type": "local", "command": [OCIN, "mcp"]}

# Each keeps its state in $STATE, and fails as the real program does.
STAND_INS = {
    "systemctl": """case "$2" in
        enable) : > "$STATE" ;; disable) rm "$STATE" ;; is-active) test -e "$STATE" ;; esac""",
    "launchctl": """case "$1" in
        bootstrap) test ! -e "$STATE" && cp "$3" "$STATE" ;;
        bootout) rm "$STATE" ;; print) test -e "$STATE" ;; esac""",
    "schtasks": """case "$1" in
        /create) cp "$6" "$STATE" ;; /delete) rm "$STATE" ;; /query) test -e "$STATE" ;; esac""",
    "crontab": """case "$1" in
        -l) cat "$STATE" 2>/dev/null || { echo "no crontab for dev" >&2; exit 1; } ;;
        -r) rm "$STATE" ;; -) cat > "$STATE" ;; esac""",
}
NO_BUS = 'echo "Failed to connect to bus: No medium found" >&2; exit 1'


@pytest.fixture(autouse=True)
def scheduler(home, tmp_path):
    """Leaves no real scheduler on PATH. Call it to add a stand-in; it returns the state's file."""
    folder = tmp_path / "bin"
    folder.mkdir()
    home.env["PATH"] = str(folder)

    def add(name, script=None):
        if os.name != "posix":
            pytest.skip("the stand-ins are shell scripts")
        state = tmp_path / f"{name}.state"
        lines = ["#!/bin/sh", f"PATH=/usr/bin:/bin STATE='{state}'", script or STAND_INS[name]]
        (folder / name).write_text("\n".join(lines))
        (folder / name).chmod(0o755)
        return state

    return add


def snapshot(home):
    return {p: p.is_file() and (p.read_bytes(), p.stat().st_mode) for p in home.path.rglob("*")}


def put(home, name, data):
    path = home.path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def parsed(path):
    return JsoncDocument(path.read_bytes().decode()).value


def actions(report):
    return {step["action"] for step in report["actions"]}


@posix_only
@pytest.mark.parametrize("program", STAND_INS)
def test_plan_then_apply_twice_then_uninstall_leaves_no_trace(home, scheduler, program):
    state = scheduler(program)

    plan = home.json("install")
    assert (snapshot(home), state.exists(), plan["applied"]) == ({}, False, False)

    assert home.json("install", "--apply") == plan | {"applied": True}
    installed = snapshot(home)
    assert state.exists()
    assert {home.path / name for name in (CONFIG, PLUGIN, SKILL)} <= installed.keys()
    assert all(path.stat().st_mode & 0o077 == 0 for path in installed)
    assert parsed(home.path / CONFIG)["mcp"] == {"ocin": ENTRY}

    assert actions(home.json("install", "--apply")) == {"keep"}
    assert actions(home.json("uninstall")) == {"remove", "disable"}
    assert state.exists()
    assert snapshot(home) == installed

    home.run("uninstall", "--apply")
    assert (snapshot(home), state.exists()) == ({}, False)
    assert home.json("uninstall", "--apply")["actions"] == []
    assert snapshot(home) == {}


CONFIGS = {
    "comments": '// mine\n{\n  "a": "http://x/*y*/", // why\n  /* "mcp": {} */\n  "b": [1,],\n}\n',
    "another server": '{\n\t"mcp": {\n\t\t"db": {"type": "remote"} // keep\n\t},\n\t"z": 1\n}',
    "2.x's form": '{"mcp": {"servers": {"db": {"type": "remote"}}}}',
    "no servers": '{\n  "mcp": {}\n}\n',
    "from Notepad": '\ufeff{\r\n  "theme": "协议"\r\n}\r\n',
    "bare": "{}",
    "blank": "\n",
    "own entry": '{"mcp": {"ocin": {"command": ["/old/ocin", "mcp"], /* slow */ "timeout": 9}}}',
    "own 2.x entry": '{"mcp": {"servers": {"ocin": {"command": ["ocin", "mcp"]}}}}',
}


@pytest.mark.parametrize("text", CONFIGS.values(), ids=CONFIGS)
def test_a_config_file_gains_the_entry_and_is_then_restored_to_the_byte(home, text):
    config = put(home, f"{CONFIG}c", text)
    config.chmod(0o640)
    before = snapshot(home)

    for _ in range(2):
        home.run("install", "mcp", "--apply")

    servers = parsed(config)["mcp"]
    [entry] = filter(None, (servers.get("ocin"), servers.get("servers", {}).get("ocin")))
    assert entry.items() >= ENTRY.items()
    after = config.read_bytes().decode()
    for comment in ("// mine", "// why", "// keep", "/* slow */"):
        assert (comment in after) == (comment in text)
    assert after.count("\n") == after.count("\r\n") or "\r" not in text
    assert not (home.path / CONFIG).exists()

    home.run("uninstall", "--apply")
    assert snapshot(home) == before


def test_what_the_user_changed_in_between_outlives_the_uninstall(home):
    home.run("install", "--apply")
    config, skill = home.path / CONFIG, home.path / SKILL
    config.write_text(config.read_text().replace('"ocin": {', '"db": {}, // new\n"ocin": {'))
    skill.write_text("My own words")

    assert "skip" in actions(home.json("install", "skill", "--apply"))
    home.run("uninstall", "--apply")

    assert parsed(config)["mcp"] == {"db": {}}
    assert "// new" in config.read_text()
    assert skill.read_text() == "My own words"


@pytest.mark.parametrize(
    "data", [b'{"a": 1', b"[1]", b'{"mcp": 3}', b"{,}", b"{} /* open", "{}".encode("utf-16")]
)
def test_a_config_that_does_not_parse_is_named_and_left(home, data):
    config = put(home, CONFIG, data)

    done = home.run("install", "--apply", status=2)

    assert os.path.normpath(f"~/{CONFIG}") in done.stderr
    assert ("UTF-8" if b"\0" in data else "does not parse") in done.stdout
    assert (home.path / PLUGIN).exists()
    home.run("uninstall", "--apply")
    assert config.read_bytes() == data


def test_another_server_of_the_same_name_stays(home):
    put(home, CONFIG, '{"mcp": {"ocin": {"type": "remote", "url": "http://localhost:1/"}}}')
    before = snapshot(home)

    assert actions(home.json("install", "mcp", "--apply")) == {"skip"}
    home.run("uninstall", "--apply")

    assert snapshot(home) == before


@posix_only
def test_a_config_linked_from_a_dotfiles_folder_stays_a_link(home):
    real = put(home, "dotfiles/opencode.json", "{}")
    (home.path / CONFIG).parent.mkdir(parents=True)
    (home.path / CONFIG).symlink_to(real)

    home.run("install", "mcp", "--apply")

    assert (home.path / CONFIG).is_symlink()
    assert parsed(real)["mcp"]["ocin"] == ENTRY


def test_claude_code_gets_the_server_unless_its_plugin_brings_it(home):
    config = put(home, ".claude.json", '{\n  "numStartups": 3\n}')
    home.run("install", "--apply")
    entry = {"type": "stdio", "command": OCIN, "args": ["mcp"]}
    assert json.loads(config.read_text()) == {"numStartups": 3, "mcpServers": {"ocin": entry}}
    home.run("uninstall", "--apply")

    enabled = {"enabledPlugins": {"opencode-introspect@opencode-introspect": True}}
    put(home, ".claude/settings.json", json.dumps(enabled))
    home.run("install", "--apply")

    assert config.read_text() == '{\n  "numStartups": 3\n}'
    assert not (home.path / SKILL).exists()
    assert (home.path / ".config/opencode/skills/opencode-introspect/SKILL.md").exists()


def test_uninstall_finds_its_own_work_without_the_receipt(home, scheduler):
    state = scheduler("systemctl")
    config = put(home, CONFIG, '{"a": 1}')
    home.run("install", "--apply")
    put(home, ".config/opencode-introspect/installed.json", "[damaged")

    home.run("uninstall", "--apply")

    assert [path for path in snapshot(home) if path.is_file()] == [config]
    assert (config.read_text(), state.exists()) == ('{"a": 1}', False)


@pytest.mark.parametrize("has_systemctl", [True, False])
def test_with_no_service_manager_the_rest_is_installed(home, scheduler, has_systemctl):
    if has_systemctl:
        scheduler("systemctl", NO_BUS)

    said = home.run("install", "--apply").stdout

    assert "Could not switch" in said
    assert ("Failed to connect to bus" if has_systemctl else "no scheduler") in said
    assert (home.path / PLUGIN).exists()
    home.run("uninstall", "--apply")
    assert snapshot(home) == {}


def test_cron_stands_in_for_systemd_and_its_line_archives(home, scheduler):
    home.unpack("1.19.6")
    scheduler("systemctl", NO_BUS)
    table = scheduler("crontab")
    table.write_bytes(mine := b"# caf\xe9\n0 * * * * mine\n")
    own_home = home.path / "it's 100% $mine"

    home.run("install", "timer", "--apply", env={"OCIN_HOME": str(own_home)})

    _, hour, *_, command = table.read_bytes().removeprefix(mine).decode().split(" ", 5)
    assert hour == "*"  # Cron does not make up for a run that it missed.
    assert "%" not in command.replace("\\%", "")
    subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env=home.env, check=True)
    assert (own_home / "archive.db").exists()
    home.run("uninstall", "--apply")
    assert table.read_bytes() == mine


def test_a_cron_table_that_cannot_be_read_is_not_replaced(home, scheduler):
    table = scheduler("crontab", '[ "$1" = -l ] && echo denied >&2 && exit 1; cat > "$STATE"')

    assert "denied" in home.run("install", "timer", "--apply").stdout
    assert not table.exists()


def test_systemd_accepts_the_units(home, scheduler):
    analyze = shutil.which("systemd-analyze")
    require(analyze, "needs systemd-analyze")
    scheduler("systemctl")

    home.run("install", "timer", "--apply", env={"OCIN_HOME": '/srv/my "100%" archive'})

    units = [home.path / f"{UNITS}.{kind}" for kind in ("service", "timer")]
    checked = subprocess.run([analyze, "verify", *units], capture_output=True, check=True)
    assert b"ocin-sync" not in checked.stderr
    assert 'Environment="OCIN_HOME=/srv/my \\"100%%\\" archive"' in units[0].read_text()


def test_launchd_and_windows_get_the_command_and_the_variables(home, scheduler):
    task = scheduler("schtasks")
    home.run("install", "timer", "--apply", env={"OCIN_HOME": "/srv/R&D 100%"})
    script = Path(ElementTree.parse(task).findtext(".//{*}Command").strip('"'))
    assert script.read_text().endswith(f'@set "OCIN_HOME=/srv/R&D 100%%"\n@"{OCIN}" sync\n')
    home.run("install", "timer", "--apply")
    assert [node.text for node in ElementTree.parse(task).find(".//{*}Exec")] == [
        f'"{OCIN}"',
        "sync",
    ]
    assert not script.exists()
    home.run("uninstall", "--apply")

    job = scheduler("launchctl")
    for own_home in ("/srv/first", "/srv/R&D"):
        home.run("install", "timer", "--apply", env={"OCIN_HOME": own_home})
    loaded = plistlib.loads(job.read_bytes())
    assert loaded["ProgramArguments"] == [OCIN, "sync"]
    assert loaded["EnvironmentVariables"] == {"OCIN_HOME": "/srv/R&D"}


def environment_at(folder):
    """A second environment with the same packages, and its own `ocin`."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    (packages / "ours.pth").write_text("\n".join(filter(os.path.isabs, sys.path)))
    start = "from opencode_introspect.__main__ import run; run()"
    (folder / "bin/ocin").write_text(f"#!{folder}/bin/python\n{start}\n")
    (folder / "bin/ocin").chmod(0o755)
    (folder / "CACHEDIR.TAG").touch()
    return folder / "bin/ocin"


@posix_only
def test_a_copy_that_uvx_keeps_in_its_cache_is_refused(home, tmp_path):
    ocin = environment_at(tmp_path / "uv/archive-v0/abc")
    (tmp_path / "uv/CACHEDIR.TAG").touch()

    done = subprocess.run(
        [ocin, "install", "--apply"], env=home.env, capture_output=True, text=True, check=False
    )

    assert (done.returncode, snapshot(home)) == (2, {})
    assert "uv tool install" in done.stderr


def archiving_finding(home):
    findings = home.json("doctor", status=None)["findings"]
    return " ".join(f["message"] for f in findings if "ocin install" in (f["fix"] or ""))


@posix_only
def test_doctor_notices_that_the_installed_link_is_gone_and_install_mends_it(home, tmp_path):
    home.unpack("1.19.6")
    assert archiving_finding(home)
    link = tmp_path / "bin/ocin"
    link.symlink_to(environment_at(tmp_path / "tools/ocin"))
    subprocess.run([link, "install", "--apply"], env=home.env, capture_output=True, check=True)
    assert parsed(home.path / CONFIG)["mcp"]["ocin"]["command"] == [str(link), "mcp"]
    assert not archiving_finding(home)

    link.unlink()
    assert "no longer there" in archiving_finding(home)

    home.run("install", "--apply")
    assert not archiving_finding(home)
    assert OCIN in (home.path / PLUGIN).read_text()


def test_doctor_notices_a_session_that_nothing_archived_for_days(home, writer):
    home.run("install", "--apply")
    receipt = home.path / ".config/opencode-introspect/installed.json"
    receipt.write_text(json.dumps(parsed(receipt) | {"since": time.time() - 9 * 86_400}))
    writer.now = round(time.time() - 5.5 * 86_400) * 1000
    writer.prompt(writer.session(), "Hello")

    assert "5 days ago" in archiving_finding(home)


def test_a_part_that_does_not_exist_is_refused_with_those_that_do(home):
    assert (
        "skill, mcp, plugin, hooks, timer"
        in home.run("install", "skil", "--apply", status=2).stderr
    )
    assert snapshot(home) == {}


def test_a_timer_that_another_home_set_up_stays_on(home, scheduler):
    (state := scheduler("systemctl")).touch()
    home.run("uninstall", "--apply")
    assert state.exists()


@pytest.mark.parametrize("value", ["1", "true", "yes"])
def test_opencode_gets_its_own_skill_when_it_ignores_external_ones(home, value):
    home.run("install", "skill", "--apply", env={"OPENCODE_DISABLE_EXTERNAL_SKILLS": value})
    assert (home.path / ".config/opencode/skills/opencode-introspect/SKILL.md").exists()


def test_without_channel_databases_opencode_db_is_the_one_in_use(home, scheduler):
    switch = {"OPENCODE_DISABLE_CHANNEL_DB": "1"}
    # A development build, which names its database as OpenCode does.
    scheduler(
        "opencode",
        f"""test "$1" = --version && echo 0.0.0-local && exit
        test "$OPENCODE_DISABLE_CHANNEL_DB" = 1 && name=opencode || name=opencode-local
        mkdir opencode; cp {TOOLS}/empty/1.19.6.db opencode/$name.db""",
    )
    home.unpack("1.19.6").database.rename(home.data / "opencode-local.db")
    for env, name in (({}, "opencode-local.db"), (switch, "opencode.db")):
        found = home.json("doctor", env=env, status=None)
        assert [s["path"] for s in found["stores"] if s["live"]] == [str(home.data / name)]
    assert "other-database" in [finding["code"] for finding in found["findings"]]

    table = scheduler("crontab")
    home.run("install", "timer", "--apply", env=switch)
    assert "OPENCODE_DISABLE_CHANNEL_DB=1 " in table.read_text()
