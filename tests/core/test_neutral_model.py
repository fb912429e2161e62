"""The reader translates every OpenCode generation to the terms that all apps share."""

import pytest

from opencode_introspect import History
from support.stories import edit, export, read, save, sh, step, task, todos, write
from support.writer import text, tool


def replies(tmp_path, *steps):
    with History.open(save(tmp_path / "exports", export(*steps))) as history:
        return history.show("latest").messages[1:]


def test_a_tool_call_has_a_kind_a_folder_and_its_repeated_arguments(tmp_path):
    calls = [
        sh("ls", workdir="api"),
        read("a.py"),
        write("a.py"),
        edit("a.py"),
        tool("edit", {"filePath": "a.py", "oldString": "x"}, error="Not found"),
        tool("question", {"questions": []}),
        task("ses_child00000001"),
        todos("pending"),
        tool("post", {"content": "Hello"}),
    ]
    parts = [message.parts[0] for message in replies(tmp_path, *calls)]
    assert [(part.tool_kind, part.folder, part.repeated_arguments) for part in parts] == [
        ("shell", "api", ()),
        ("read", None, ()),
        ("edit", None, ("content",)),
        ("edit", None, ("oldString", "newString")),
        ("edit", None, ()),
        ("question", None, ()),
        ("subagent", None, ()),
        ("todo", None, ("todos",)),
        ("other", None, ()),
    ]


@pytest.mark.parametrize(
    ("finish", "reason"),
    [
        ("stop", "finished"),
        ("tool-calls", "tools"),
        ("length", "length"),
        ("content-filter", "failed"),
        ("unknown", None),
    ],
)
def test_a_reply_says_why_the_model_stopped(tmp_path, finish, reason):
    [reply] = replies(tmp_path, step(text("Here."), finish=finish))
    assert (reply.finish, reply.stop_reason) == (finish, reason)


def test_a_missing_cost_differs_from_a_free_call(tmp_path):
    steps = [step(cost=0), step(cost=None), step({"type": "step-finish", "reason": "stop"})]
    messages = replies(tmp_path, *steps)
    assert [message.calls[0].cost for message in messages] == [0, 0, 0]
    assert [message.cost_unknown for message in messages] == [False, True, True]


def test_bookkeeping_and_switches_are_marked_in_recorded_stores(home, history):
    home.unpack("v1-then-v2")
    messages = [m for session in history.list(limit=0) for m in history.show(session.id).messages]
    marked = {(p.type, p.bookkeeping) for m in messages for p in m.parts if p.bookkeeping}
    assert marked == {
        ("step-start", "call-start"),
        ("step-finish", "call-end"),
        ("patch", "snapshot"),
    }


def test_a_switch_names_its_setting_and_the_new_value(home, history):
    home.unpack("2.2.5")
    messages = [m for session in history.list(limit=0) for m in history.show(session.id).messages]
    switches = [message for message in messages if message.kind.endswith("-switched")]
    assert switches
    assert switches == [message for message in messages if message.switch]
    assert all(m.switched_to and m.switched_to == getattr(m, m.switch) for m in switches)
