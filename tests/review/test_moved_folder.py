"""A review reads the same after the project's folder has moved."""

from support.writer import bash, tool

SHOP = "/home/dev/code/shop"


def test_paths_and_findings_follow_a_move(writer, history):
    session = writer.session()
    writer.prompt(session, "Fix the total.")
    change = {"filePath": f"{SHOP}/lib/cart.py", "oldString": "a = 1", "newString": "a = 2"}
    writer.reply(session, tool("edit", change), bash(f"rm -rf {SHOP}/src"))
    writer.reply(session, "Done.")
    before = history.review(session)
    assert "deleted src" in str(before.findings)

    writer.db.execute("UPDATE session SET directory = '/work/store'")
    after = history.review(session)
    assert after.session.directory == "/work/store"
    assert (after.turns, after.findings) == (before.turns, before.findings)
    assert [change.path for change in history.recap(session).files] == ["lib/cart.py"]
