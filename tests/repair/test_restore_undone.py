"""Before 1.19, nothing in the database tells an undo from an older copy."""

import json


def test_with_no_evidence_restore_names_both_causes_and_can_bring_the_turn_back(home, writer):
    session_id = writer.session(directory=str(home.path))
    writer.prompt(session_id, "First")
    second = writer.prompt(session_id, "Second")
    home.run("sync")
    home.sql("DELETE FROM message WHERE id = ?", second)
    writer.prompt(session_id, "Third")

    shown = " ".join(home.run("restore", session_id).stdout.split())
    assert "has all of that" not in shown
    assert f"ocin restore {session_id[-8:]} --undone" in shown
    home.run("restore", session_id, "--undone", "--apply")

    texts = [json.loads(data)["text"] for (data,) in home.sql("SELECT data FROM part ORDER BY id")]
    assert texts == ["First", "Second", "Third"]
