"""Remove a session and its subagents from the archive and the index.

Also removes them from the backups in ocin's own folder, and from this
machine's files in each mirror. They are never archived, listed or searched
again. For a session that is `gone`, this cannot be undone.

The app's own copy stays. So do other backups, other machines' copies, forks,
and databases that were set aside. The command names those.
"""

from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.history import History
from opencode_introspect.render.notes import app_title
from opencode_introspect.render.terminal import one_line
from opencode_introspect.support import words

EXAMPLES = ("ocin forget 6Rvg0ky4", "ocin forget 6Rvg0ky4 --yes", "ocin forget --revoke 6Rvg0ky4")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="SESSION", help="the session to forget")
    parser.add_argument("-y", "--yes", action="store_true", help="do not ask for confirmation")
    parser.add_argument(
        "--revoke", action="store_true", help="archive it again, if its app still has it"
    )
    options.add_json(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if args.revoke:
        session_id = history.revoke_forget(args.name)
        if args.json:
            console.json({"revoked": session_id})
        else:
            console.lines([f"{one_line(session_id)} will be archived again, if its app has it."])
        return 0

    console.max_warnings = None  # The last warning names the copies that remain.
    sessions = history.forget(args.name, apply=False)
    what = words.count(len(sessions), "session")
    if sessions and not args.yes:
        for session in sessions:
            warning = f" ({app_title(session)} no longer has it)" if session.state == "gone" else ""
            console.hint(f"{session.short_id}  {one_line(session.title)}{warning}")
        if not console.confirm(f"Remove {what} from the archive for good?", "--yes"):
            console.hint("Nothing was changed.")
            return 0
    # Loose words are enough only if the user has seen which session they name.
    sessions = history.forget(sessions[0].id if sessions and not args.yes else args.name)
    if args.json:
        console.json({"forgotten": [session.id for session in sessions]})
    else:
        lines = [one_line(f"Forgot {session.short_id}: {session.title}") for session in sessions]
        console.lines(lines or ["It was forgotten already."])
    if sessions and sessions[0].resumable:
        hint = f"{app_title(sessions[0])} still has it."
        if sessions[0].app == "opencode":  # Claude Code has no command that deletes one session.
            hint += f" To delete that: opencode session delete {sessions[0].id}"
        console.hint(hint)
    return 0
