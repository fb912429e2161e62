"""Lists stay right for the ways in which people really use Claude Code."""

from support.transcripts import TranscriptFile

REFUSAL = "The user doesn't want to proceed with this tool use."


def test_a_session_whose_plan_went_on_in_a_new_one_is_not_unfinished(home, history):
    accepted, rejected, successor = (TranscriptFile(home, seed=seed) for seed in (1, 2, 3))
    for file in (accepted, rejected):
        file.prompt("Plan the cart")
        file.tool("ExitPlanMode", {"plan": "# Cart"}, REFUSAL, error=True)
        file.prompt("[Request interrupted by user for tool use]")
    assert len(history.list(unfinished=True)) == 2

    successor.time = accepted.time
    successor.prompt("Implement the following plan:\n\n# Cart", planContent="# Cart")
    successor.reply("Done.")
    assert [session.id for session in history.list(unfinished=True)] == [rejected.id]


def test_removed_worktrees_count_with_their_project(home, history):
    projects = {
        "/code/shop/.worktrees/ann/tax": "/code/shop",
        "/Users/dev/conductor/workspaces/shop/riga": "/Users/dev/conductor/workspaces/shop",
        "/Users/dev/.worktrees/shop-tax": "/Users/dev/.worktrees/shop-tax",
    }
    for seed, directory in enumerate(projects):
        TranscriptFile(home, seed=seed).prompt("Hello", cwd=directory)
    assert {session.directory: session.project for session in history.list()} == projects
