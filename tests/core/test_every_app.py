"""The same promises hold for every app, on each home that a real one wrote."""

import shutil

from opencode_introspect.model.session import tally


def transcripts(history):
    return [history.show(session.id) for session in history.list(limit=0)]


def test_the_list_agrees_with_each_transcript(any_recorded, history):
    history.sync()
    for listed in history.list(limit=0):
        transcript = history.show(listed.id)
        shown = transcript.session
        assert (shown.title, shown.directory, shown.updated, shown.model, shown.ended) == (
            listed.title,
            listed.directory,
            listed.updated,
            listed.model,
            listed.ended,
        )
        assert tally(transcript.messages)[:2] == (listed.turns, listed.messages)


def test_every_prompt_reply_and_output_is_found_and_its_handle_opens_it(any_recorded, history):
    for transcript in transcripts(history):
        for part in (part for message in transcript.messages for part in message.parts):
            line = (part.output or part.text or "").strip().partition("\n")[0][:60]
            if len(line) > 3:
                hits = history.search(line, session=transcript.session.id, limit=0)
                [hit] = [hit for hit in hits if hit.part_id == part.id]
                assert history.show(hit.handle).focus == part.id


def test_each_tool_call_is_described_in_neutral_terms(any_recorded, history):
    calls = [part for transcript in transcripts(history) for _, part in transcript.tool_calls()]
    done = [call for call in calls if call.status == "completed"]
    assert {call.tool_kind for call in done} >= {"shell", "read", "edit", "subagent"}
    assert all(call.command for call in done if call.tool_kind == "shell")
    assert all(call.files for call in done if call.tool_kind in ("read", "edit"))
    assert all(history.show(call.child_id) for call in done if call.tool_kind == "subagent")


def test_files_review_recap_export_and_sql_tell_the_same_story(any_recorded, history):
    fixing = any_recorded.scenario("fix_test")
    [edit] = history.files("src/pricing.py", changed=True, diff=True, session=fixing)
    assert "+    return cents * (100 - percent)" in edit.diff
    assert history.review(fixing).findings == ()
    assert "pricing.py" in str(history.recap(fixing, redact=False))
    assert "100 - percent" in history.export(fixing, format="markdown", redact=False).text
    sql = "SELECT count(*) FROM tool_calls WHERE session_id = ?"
    assert history.sql(sql, [fixing]).rows == [(len([*history.show(fixing).tool_calls()]),)]


def test_reading_changes_nothing_and_everything_outlives_the_apps_data(any_recorded, history):
    checksums = any_recorded.checksums()
    history.sync()
    before, usage = transcripts(history), history.usage().total
    history.doctor()
    assert any_recorded.checksums() == checksums

    for folder in (any_recorded.data, any_recorded.claude):
        shutil.rmtree(folder, ignore_errors=True)
    after = transcripts(history)
    assert {transcript.session.state for transcript in after} == {"gone"}
    assert [[m.text for m in t.messages] for t in after] == [
        [m.text for m in t.messages] for t in before
    ]
    assert history.usage().total == usage
