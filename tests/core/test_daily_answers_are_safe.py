"""No answer to a daily question passes on a secret or a terminal escape from a session."""

import pytest

from support.agent import connect
from support.keys import planted
from support.writer import bash, tool

KEY = next(key.secret for key in planted().values() if key.text == key.secret)
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b1m\u202e"
QUESTIONS = [
    ("list", {"detail": True}, ["list", "--detail"]),
    ("list", {"unfinished": True}, ["list", "--unfinished"]),
    ("prompts", {}, ["prompts"]),
    ("search", {"query": "cart", "mode": "ranked"}, ["search", "--ranked", "cart"]),
    ("search", {"query": "cart", "sessions_only": True}, ["search", "-l", "cart"]),
    ("review", {"view": "errors"}, ["review", "--errors"]),
    ("review", {"view": "compare"}, ["review", "--all"]),
    ("usage", {"by": "variant"}, ["usage", "--by", "variant"]),
    ("usage", {"session": "latest"}, ["usage", "--session", "latest"]),
]


@pytest.fixture
def hostile(writer):
    """Sessions with the key at many distances from the start, so that some cut falls inside it."""
    for n, padding in enumerate(range(0, 420, 14)):
        text = f"cart {ESCAPES} {'a ' * (padding // 2)}{KEY} end"
        session = writer.session(text, f"/code/{ESCAPES}")
        writer.prompt(session, text)
        feedback = "The user rejected permission to use this specific tool call with the "
        writer.reply(
            session,
            bash(f"run{n} {text}", f"error: E{n}X {text}", exit=1),
            bash(f"pytest | tail # {text}", f"=== 1 failed in 0.1s ===\n{text}"),
            bash("git commit -am x", f"[main 1234567] {text}"),
            tool("write", {"filePath": text, "content": "new"}),
            tool(f"t{n}{ESCAPES}", {}, error=f"{feedback}following feedback: {text}"),
            text,
            variant=text,
            modelID=f"model{ESCAPES}",
        )


def test_an_agent_gets_no_piece_of_a_secret_and_nobody_gets_an_escape(home, hostile):
    with connect(home) as agent:
        for name, arguments, command in QUESTIONS:
            answer = "".join(agent.pages(name, limit=0, **arguments))
            assert KEY[:12] not in answer and KEY[-10:] not in answer, command
            printed = home.run(*command).stdout
            assert printed and not set("\x1b\x07\x9b\u202e") & set(answer + printed), command
