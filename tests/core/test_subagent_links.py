"""A call links to its subagent, also if it never got a result that names it."""

import pytest

from support.transcripts import TranscriptFile


def start_subagent(home, parent, name, prompt):
    subagent = TranscriptFile(home, seed=len(name))
    subagent.id, subagent.time = parent.id, parent.time
    subagent.path = parent.path.with_suffix("") / f"subagents/agent-{name}.jsonl"
    subagent.path.parent.mkdir(parents=True, exist_ok=True)
    subagent.turn(prompt, f"I am {name}.")


@pytest.mark.parametrize("is_stopped", [True, False])
def test_parallel_calls_that_never_ended_link_to_their_own_subagents(home, history, is_stopped):
    file = TranscriptFile(home)
    file.prompt("Audit the shop")
    file.result(file.use("Agent", {"prompt": "Read tax.py"}), "No such agent type", error=True)
    file.time = file.time.replace(minute=5)
    calls = [file.use("Agent", {"prompt": f"Read {n}.py"}, call="both") for n in ("tax", "cart")]
    start_subagent(home, file, "first", "Read cart.py")
    start_subagent(home, file, "second", "Read tax.py")
    for call in calls if is_stopped else ():
        file.result(call, "[Request interrupted by user for tool use]", error=True)

    for transcript in (history.show(file.id), history.window(file.id).transcript):
        failed, *links = [part.child_id for _, part in transcript.tool_calls()]
        assert failed is None
        assert [history.show(id_).messages[-1].text for id_ in links] == [
            "I am second.",
            "I am first.",
        ]
