"""After `install --mirror`, every sync makes a round."""

import json
import shutil

from opencode_introspect.support.command_lines import quote
from support.clinic import findings


def make_older(machine, days):
    path = machine.archive.with_name("mirrors.json")
    known = json.loads(path.read_text())
    path.write_text(json.dumps({p: [on, t - days * 86_400_000] for p, (on, t) in known.items()}))


def test_every_sync_mirrors_until_it_is_uninstalled(laptop, desktop, shared):
    plan = laptop.run("install", "mirror", "--mirror", shared).stdout
    assert "secrets" in plan and not any(shared.iterdir())
    laptop.run("install", "mirror", "--mirror", shared, "--apply")
    ours, theirs = laptop.talk("heron"), desktop.talk("otter")
    desktop.mirror()

    laptop.run("sync")

    desktop.mirror()
    assert laptop.sessions().keys() == desktop.sessions().keys() == {ours, theirs}
    laptop.run("uninstall", "mirror", "--apply")
    laptop.talk("wren")
    laptop.run("sync")
    assert desktop.mirror().received == 0


def test_an_unmounted_mirror_is_skipped_and_doctor_says_when_it_is_old(laptop, shared):
    laptop.talk("heron")
    laptop.run("install", "mirror", "--mirror", shared, "--apply")
    laptop.run("sync")
    away = shutil.move(shared, shared.with_name("away"))

    assert "skipped" in laptop.run("sync").stderr

    assert not shared.exists()
    assert "mirror-old" not in findings(laptop)
    make_older(laptop, days=3)
    finding = findings(laptop)["mirror-old"]
    assert (finding["severity"], finding["fix"]) == ("warning", f"ocin mirror {quote(str(shared))}")
    assert "3 days ago" in finding["message"] and "mounted" in finding["message"]
    shutil.move(away, shared)
    laptop.run("mirror", shared)
    assert "mirror-old" not in findings(laptop)


def test_a_new_machine_with_no_app_gets_the_history_at_its_first_sync(home, laptop, shared):
    session_id = laptop.talk("heron")
    laptop.mirror()
    home.run("install", "mirror", "--mirror", shared, "--apply")

    home.run("sync")

    assert home.sessions().keys() == {session_id}
