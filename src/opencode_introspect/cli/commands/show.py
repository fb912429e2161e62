"""Read a session.

Long outputs are folded, and edits are shown as diffs. With filters, `latest`
means the latest session that passes them.

Give a search hit's handle (SESSION:PLACE) to see that place unfolded, with the
messages around it.

--recap prints a summary that another session can continue from. It has the
goal, what was done, the files, the checks and what is still open. Secrets in
it are masked.
"""

import os
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.model.filters import FilterOptions
from opencode_introspect.model.session import Transcript, Turn
from opencode_introspect.sessions import excerpts

EXAMPLES = (
    "ocin show latest",
    "ocin show latest --project . --last 2",
    "ocin show latest --conversation",
    "ocin show latest --turn 1",
    "ocin show 6Rvg0ky4:p7Lm2cQe --around 5",
    "ocin show 6Rvg0ky4 --json",
    "ocin show latest --recap --budget 800",
)
_DEFAULT_AROUND = 2
_DEFAULT_BUDGET, _MIN_BUDGET = 1500, 200


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="SESSION", help="a session or a hit's handle (default: latest)")
    add("--full", action="store_true", help="show all reasoning, inputs and outputs in full")
    add("--conversation", action="store_true", help="only the prompts and replies")
    add("--turn", type=int, metavar="N", help="only turn N, from 1; -1 is the last")
    add("--last", type=options.count, default=0, metavar="N", help="only the last N turns")
    add(
        "--around",
        type=options.count,
        metavar="N",
        help=f"with a handle, N messages on each side (default {_DEFAULT_AROUND}; all with --json)",
    )
    add("--recap", action="store_true", help="print a summary, to continue in another session")
    add(
        "--budget",
        type=options.count,
        metavar="TOKENS",
        help=f"the largest size of a recap; 0 for no limit (default {_DEFAULT_BUDGET})",
    )
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    name = args.name or filters.pop("session") or "latest"
    if args.recap:
        return _print_recap(args, history, console, name, filters)
    if args.budget is not None:
        raise InvalidInputError("--budget is the size of a recap. Add --recap, or leave it out.")
    transcript = history.show(name, **filters)
    turns = _select_turns(transcript, args)
    if args.json:
        console.json(excerpts.with_only_turns(transcript, turns))
        return 0

    from opencode_introspect.render.notes import app_title
    from opencode_introspect.render.terminal import one_line
    from opencode_introspect.render.transcript import transcript_lines

    session = transcript.session
    with_app = len(history.apps()) > 1
    lines = list(
        transcript_lines(console.style, transcript, turns, full=args.full, with_app=with_app)
    )
    # An app may have a subagent's session, and yet resume only its parent.
    is_kept_with_parent = session.parent_id and session.state == "live"
    if resume := history.resume_command(session):
        lines += ["", f"{console.style('Resume it:', 'dim')} {resume}"]
    elif not (args.source or args.demo or is_kept_with_parent):
        restore = f"ocin restore {one_line(session.short_id)}"
        action = "Bring it in" if session.state == "elsewhere" else "Put it back"
        advice = f"{app_title(session)} cannot open it now. {action}:"
        lines += ["", f"{console.style(advice, 'dim')} {restore}"]
    console.lines(lines)
    if resume and not (args.source or args.demo or os.path.isdir(session.directory)):
        console.hint(
            "Its folder does not exist. If that has moved: ocin move OLD_FOLDER NEW_FOLDER"
        )
    if transcript.focus:
        console.hint(f"The whole session: {options.command_prefix(args)} show {session.short_id}")
    return 0


def _print_recap(
    args: Namespace, history: History, console: Console, name: str, filters: FilterOptions
) -> int:
    from opencode_introspect.render import as_json
    from opencode_introspect.render.recap import fit_to_budget, recap_text
    from opencode_introspect.support import words

    if args.full or args.conversation or args.last or (args.turn, args.around) != (None, None):
        raise InvalidInputError(
            "A recap covers the whole session, so --full, --conversation, --turn, --last and "
            "--around do not go with it. To choose its size, use --budget."
        )
    budget = _DEFAULT_BUDGET if args.budget is None else args.budget
    least = 2 * _MIN_BUDGET if args.json else _MIN_BUDGET
    if 0 < budget < least:
        raise InvalidInputError(f"{budget} tokens are too few for a recap. Give {least} or more.")
    recap = history.recap(name, redact=args.redact is not False, **filters)
    if budget:
        recap = fit_to_budget(recap, budget, as_json.dumps if args.json else recap_text)
    if args.json:
        console.json(recap)
    else:
        console.write(recap_text(recap))
    if recap.masked:
        console.hint(f"{words.count(recap.masked, 'secret')} masked; --no-redact turns that off.")
    return 0


def _select_turns(transcript: Transcript, args: Namespace) -> list[Turn]:
    """Return the turns to show, after `--turn`, `--around`, `--last` and `--conversation`."""
    turns = transcript.turns()
    if args.turn is not None:
        if args.last:
            raise InvalidInputError("--turn and --last both choose turns. Give only one of them.")
        turns = [turns[excerpts.turn_index(args.turn, len(turns))]]
    elif transcript.focus and not (args.json and args.around is None):
        around = _DEFAULT_AROUND if args.around is None else args.around
        turns = excerpts.around(turns, transcript.focus, around)
    turns = excerpts.last_turns(turns, args.last)
    return excerpts.conversation_only(turns) if args.conversation else turns
