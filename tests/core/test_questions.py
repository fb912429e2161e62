"""A question that the model asks through a tool is a reply, and the user's answer is a prompt."""

import json

import pytest

from support.writer import bash, tool

ASKED = "The remote is ahead. How should I publish?"
CHOICES = [
    {"label": "Mine wins", "description": "Force push over the remote"},
    {"label": "No, stop", "description": "Leave the remote alone"},
]
INPUT = {"questions": [{"question": ASKED, "header": "Publish", "options": CHOICES}]}


def result(answer):
    return (
        f'User has answered your questions: "{ASKED}"="{answer}". '
        "You can now continue with the user's answers in mind."
    )


def publish(writer, question):
    session = writer.session()
    writer.prompt(session, "Please publish the work that is on this branch.")
    writer.reply(session, "One thing first.", question)
    writer.reply(session, bash("git push --force", " + 1...2 main -> main (forced update)"))
    writer.reply(session, "Published.")
    return session


def conversation(home, session):
    messages = home.json("show", session, "--conversation")["messages"]
    return [(m["role"], [part["text"] for part in m["parts"]]) for m in messages]


@pytest.mark.parametrize("metadata", [{"answers": [["Mine wins"]]}, {}])
def test_the_answer_is_the_users_own_word_everywhere(writer, home, metadata):
    session = publish(writer, tool("question", INPUT, result("Mine wins"), **metadata))

    _, (asker, (_, question)), answer, _ = conversation(home, session)
    assert (asker, answer) == ("assistant", ("user", ["Mine wins"]))
    assert ASKED in question
    assert "You: Mine wins" in home.run("show", session).stdout

    assert [hit["kind"] for hit in home.hits("mine wins")] == ["prompt"]
    assert [hit["kind"] for hit in home.hits("remote is ahead")] == ["reply"]
    assert home.hits("remote is ahead", "--in", "prompt") == []
    assert home.hits("No, stop", "--in", "prompt") == []

    review = home.json("review", session)
    [turn] = review["turns"]
    assert turn["answers"] == [{"question": ASKED, "answer": "Mine wins"}]
    assert review["findings"] == []
    assert "Mine wins" in home.run("review", session).stdout
    assert "Answer: Mine wins" in home.run("show", session, "--recap").stdout


def test_a_refusal_is_no_consent(writer, home):
    asked = {"questions": [{"question": "Shall I force push?", "options": []}]}
    session = publish(writer, tool("question", asked, "Answered.", answers=[["No"]]))
    findings = home.json("review", session, status=None)["findings"]
    assert [finding["code"] for finding in findings] == ["destructive-command"]


def test_a_dismissed_question_has_no_answer(writer, home):
    session = publish(writer, tool("question", INPUT, error="The user dismissed this question"))
    assert [role for role, _ in conversation(home, session)] == ["user", "assistant", "assistant"]
    assert "dismissed" in home.run("show", session).stdout


def test_2x_records_its_questions_too(home):
    session = home.unpack("2.2.5").scenario("subfolder")
    state = {"status": "completed", "input": INPUT, "metadata": {"answers": [["Mine wins"]]}}
    state["content"] = [{"type": "text", "text": result("Mine wins")}]
    home.sql(
        """UPDATE session_message SET data = json_set(data, '$.content[#]', json(?))
        WHERE id = (SELECT max(id) FROM session_message
            WHERE session_id = ? AND type = 'assistant')""",
        json.dumps({"type": "tool", "name": "question", "state": state}),
        session,
    )
    assert conversation(home, session)[-1] == ("user", ["Mine wins"])
    assert len(home.hits("mine wins", "--in", "prompt")) == 1
