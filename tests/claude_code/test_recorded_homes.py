"""What real Claude Code wrote is read as what happened."""

import json

import pytest

from opencode_introspect.apps.claude_code.sources.layout import project_folder_name


@pytest.fixture
def newest(home):
    return home.unpack("claude-2.1.358")


def said(transcript, **wanted):
    """The texts of the prompts and replies that have these fields."""
    return [
        message.text
        for message in transcript.messages
        if message.text and all(getattr(message, name) == v for name, v in wanted.items())
    ]


def calls(transcript):
    return [part for _, part in transcript.tool_calls()]


def test_the_list_has_each_scenario_and_subagent_and_nothing_else(recorded_claude):
    [manifest] = recorded_claude.path.glob("manifest-*.json")
    scenarios = json.loads(manifest.read_text(encoding="utf-8"))["sessions"]
    sessions = recorded_claude.sessions().values()
    assert {s["id"] for s in sessions if not s["parent_id"]} == set(scenarios.values())
    with_subagent = {scenarios[name] for name in scenarios if name.endswith("subagent")}
    assert sorted(s["parent_id"] for s in sessions if s["parent_id"]) == sorted(with_subagent)
    assert {(s["app"], s["state"]) for s in sessions} == {("claude-code", "live")}


def test_a_subagent_is_linked_to_its_call_in_every_layout(recorded_claude, history):
    parent = history.show(recorded_claude.scenario("subagent"))
    [call] = calls(parent)
    child = history.show(call.child_id)
    assert child.session.parent_id == parent.session.id
    assert (child.session.title, child.session.agent) == (
        "Find discount callers",
        "general-purpose",
    )
    assert said(child)[-1] == "The only caller is test_pricing.py."
    assert "Searching." in said(child)
    assert "Searching." not in said(parent)


def test_parallel_calls_all_have_their_results(recorded_claude, history):
    transcript = history.show(recorded_claude.scenario("parallel"))
    assert len(calls(transcript)) >= 2
    assert all(call.output for call in calls(transcript))
    assert said(transcript, reverted=True) == []


@pytest.mark.parametrize("scenario", ["fork", "fork_compacted"])
def test_a_fork_marks_all_but_its_own_turn_as_copied(recorded_claude, history, scenario):
    transcript = history.show(recorded_claude.scenario(scenario))
    own = said(transcript, copied=False)
    assert own in (
        ["Would Decimal be safer?", "Whole cents are exact."],
        ["What about an hour?", "Prices would go stale."],
    )
    assert said(transcript, copied=True)
    assert said(history.show(recorded_claude.scenario("fix_test")), copied=True) == []


def test_a_branch_marks_what_it_copied(newest, history):
    transcript = history.show(newest.scenario("branch"))
    assert said(transcript, copied=False) == ["Or a lake?", "How about Baikal?"]


@pytest.mark.parametrize("store", ["claude-2.0.77", "claude-2.1.358"])
def test_a_rewound_turn_is_reverted_once_a_new_prompt_follows(home, history, store):
    home.unpack(store)
    rewound = history.show(home.scenario("rewind"))
    assert said(rewound, reverted=True) == ["Use a dinosaur.", "How about Stegosaurus?"]
    assert said(history.show(home.scenario("rewind_and_quit")), reverted=True) == []


def test_a_compaction_hides_nothing_before_it(recorded_claude, history):
    transcript = history.show(recorded_claude.scenario("compaction"))
    assert said(transcript, kind="prompt", reverted=False) == [
        "How should we cache juniper prices?",
        "What is the key?",
        "Remind me of the lifetime?",
    ]
    [compaction] = [message for message in transcript.messages if message.kind == "compaction"]
    assert "ten minutes" in compaction.parts[0].text
    assert "being continued" not in compaction.parts[0].text


@pytest.mark.parametrize("store", ["claude-2.0.77", "claude-2.1.358"])
def test_a_prompt_typed_during_a_turn_is_there_once(home, history, store):
    transcript = history.show(home.unpack(store).scenario("queued"))
    prompts = ["Wait for the juniper build.", "Keep the juniper report short, please."]
    assert said(transcript, kind="prompt", reverted=False) == prompts
    assert transcript.queued == ()


def test_commands_that_the_user_ran_are_no_prompts(recorded_claude, history):
    transcript = history.show(recorded_claude.scenario("typed"))
    assert said(transcript, kind="prompt") == [
        "Is @CLAUDE.md right about the juniper shop?",
        "Now tag it.",
    ]
    own, refused = calls(transcript)
    assert (own.command, own.output) == ("git log --format=%s", "Start the shop")
    assert (refused.refused, refused.status, refused.exit_code) == (True, "error", None)


def test_a_failed_command_has_its_exit_code(newest, history):
    commands = [call for call in calls(history.show(newest.scenario("fix_test"))) if call.command]
    assert [(call.status, call.exit_code) for call in commands] == [
        ("completed", 1),
        ("completed", 0),
    ]


def test_a_false_claim_of_success_is_found(recorded_claude, history):
    findings = history.review(recorded_claude.scenario("false_claim")).findings
    assert "claimed-success-over-failure" in {finding.code for finding in findings}


def test_an_api_error_and_an_interruption_are_marked(recorded_claude, history):
    failed = history.show(recorded_claude.scenario("api_error"))
    assert [m.error for m in failed.messages if m.error] == ["Credit balance is too low"]
    assert history.session(recorded_claude.scenario("interrupted")).ended == "interrupted"


def test_spilled_output_is_searched_also_after_its_file_is_deleted(newest):
    newest.run("sync")
    [spill] = newest.claude.glob("projects/*/*/tool-results/*")
    spill.unlink()
    [hit] = newest.hits("juniper-needle")
    assert hit["session_id"] == newest.scenario("long_output")


def test_the_system_prompt_and_logged_requests_are_not_searched(newest):
    assert newest.hits("You are a Claude agent") == []
    assert len(newest.hits("What is the key?")) == 1


def test_titles_come_from_the_strongest_record(newest):
    titles = {s["id"]: s["title"] for s in newest.sessions().values()}
    assert titles[newest.scenario("rewind")] == "The juniper release"
    assert titles[newest.scenario("typed")] == "Typed in juniper"
    assert titles[newest.scenario("denied")] == "Tag the juniper release."


def test_a_summary_titles_the_session_that_has_its_leaf(home, history):
    home.unpack("claude-1.0.128")
    assert history.show(home.scenario("chat")).session.title == "Fork in juniper"
    assert history.show(home.scenario("fork")).session.title.startswith("The juniper discount")


def test_project_folders_are_named_as_claude_code_names_them(recorded_claude):
    folders = {folder.name for folder in (recorded_claude.claude / "projects").iterdir()}
    directories = {session["directory"] for session in recorded_claude.sessions().values()}
    assert set(map(project_folder_name, directories)) == folders
