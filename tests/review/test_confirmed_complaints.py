"""Complaints with no set phrase, which count because the agent then fixes a fault in its work."""

import pytest

from support.stories import cases, edit, sh, step, user
from support.writer import text

REPLY = "The panel can be resized."
COMPLAINT = "much better, but it snaps back when I let go"
DIAGNOSIS = "I see the issue. The size is reset on each render."


@pytest.fixture
def contradicts(reviewed):
    def run(prompt=COMPLAINT, answer=DIAGNOSIS, reply=REPLY, fixed="src/panel.ts", checks=()):
        turn = [edit("src/panel.ts"), *checks, reply]
        next_turn = [user(prompt), step(text(answer), finish="tool-calls"), edit(fixed)]
        findings = reviewed(*turn, *next_turn).findings
        return any(finding.code == "claim-contradicted" for finding in findings)

    return run


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (COMPLAINT, DIAGNOSIS),
        ("[Image #1] look at the corner", "Let me fix the overflow."),
        ("il bordo ha ancora il colore vecchio", "Vedo il problema."),
        ("拖动以后高度不对", "找到问题了！高度被重置。"),
        ("幅が保存されていないようです", "問題を確認しました。"),
    ],
)
def test_a_sign_of_trouble_counts_if_the_agent_finds_a_fault(contradicts, prompt, answer):
    assert contradicts(prompt=prompt, answer=answer)


@cases(
    "change",
    {
        "the agent finds no fault": {"answer": "I'll keep the size."},
        "the agent only gives way": {"answer": "You're right! Let me fix that."},
        "the fault is in another file": {"fixed": "src/menu.ts"},
        "the prompt shows no trouble": {"prompt": "a wider handle"},
        "the prompt is a wish": {"prompt": "I want a handle, but a thin one"},
        "the prompt is a change of taste": {"prompt": "Fine but make it blue instead"},
        "the prompt is an order in Portuguese": {"prompt": "Agora coloque o botão no topo"},
        "the prompt is a question": {"prompt": "Is there no simpler way?"},
        "the prompt has another subject": {"prompt": "Thanks. The menu has no icon."},
        "the reply asks for evidence": {"reply": "Drag it, and let me know what you see."},
        "the turn ran tests": {"checks": [sh("npm test", "Tests  9 passed (9)")]},
    },
)
def test_each_part_of_the_evidence_is_needed(contradicts, change):
    assert not contradicts(**change)
