"""A mirror, with this system's rules for renaming and deleting files."""

from support.machines import Machine


def test_two_machines_exchange_sessions_and_their_later_turns(tmp_path, shop):
    laptop, desktop = (Machine(tmp_path / name, shop) for name in ("laptop", "desktop"))
    session_ids = {laptop.talk("heron"), claude_id := laptop.talk_to_claude("heron")}
    laptop.mirror()
    laptop.talk_to_claude("otter", claude_id)
    laptop.mirror()

    desktop.run("mirror", shop)

    # `ocin` above had fewer variables and another working folder, but it is the same machine.
    assert desktop.mirror().machines == ("laptop",)
    with desktop.history() as history:
        assert {session.id for session in history.list()} == session_ids
        assert {hit.session_id for hit in history.search("otter")} == {claude_id}
