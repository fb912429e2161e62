"""Read a session.

Long outputs are folded, and edits are diffs. Given the handle of a search hit
(SESSION:PLACE), it shows that place unfolded, with what came before and after.
The filters say among which sessions `latest` is meant.

--recap sums the session up, so that another one can pick the work up: its goal,
what was done, the files, the checks and what is open, with secrets masked.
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
    "ocin show 6Rvg0ky4:p7Lm2cQe --around 5",
    "ocin show 6Rvg0ky4 --json",
    "ocin show latest --recap --budget 800",
)
_USUAL_REACH = 2
_USUAL_BUDGET, _LEAST_BUDGET = 1500, 200


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", nargs="?", metavar="SESSION", help="a session or a hit's handle (default: latest)")
    add("--full", action="store_true", help="fold nothing: all reasoning, inputs and outputs")
    add("--conversation", action="store_true", help="only the prompts and replies")
    add("--last", type=options.count, default=0, metavar="N", help="only the last N turns")
    add(
        "--around",
        type=options.count,
        metavar="N",
        help=f"with a handle, N messages on each side (default {_USUAL_REACH}; all with --json)",
    )
    add("--recap", action="store_true", help="sum it up, for another session to carry on")
    add(
        "--budget",
        type=options.count,
        metavar="TOKENS",
        help=f"the most that a recap takes; 0 for no limit (default {_USUAL_BUDGET})",
    )
    options.add_json(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    filters = options.filters(args)
    name = args.name or filters.pop("session") or "latest"
    if args.recap:
        return _recap(args, history, console, name, filters)
    if args.budget is not None:
        raise InvalidInputError("--budget is the size of a recap. Add --recap, or leave it out.")
    transcript = history.show(name, **filters)
    turns = _chosen(transcript, args)
    if args.json:
        console.json(excerpts.narrowed(transcript, turns))
        return 0

    from opencode_introspect.render.terminal import one_line
    from opencode_introspect.render.transcript import transcript_lines

    session = transcript.session
    lines = list(transcript_lines(console.style, transcript, turns, full=args.full))
    if resume := history.resume_command(session):
        lines += ["", f"{console.style('Resume it:', 'dim')} {resume}"]
    elif not (args.source or args.demo):
        restore = f"ocin restore {one_line(session.short_id)}"
        lines += [
            "",
            f"{console.style('OpenCode cannot open it now. Put it back:', 'dim')} {restore}",
        ]
    console.lines(lines)
    if resume and not (args.source or args.demo or os.path.isdir(session.directory)):
        console.hint(
            "Its folder does not exist. If that has moved: ocin move OLD_FOLDER NEW_FOLDER"
        )
    if transcript.focus:
        console.hint(f"The whole session: {options.again(args)} show {session.short_id}")
    return 0


def _recap(
    args: Namespace, history: History, console: Console, name: str, filters: FilterOptions
) -> int:
    from opencode_introspect.render import as_json
    from opencode_introspect.render.recap import fitted, recap_text
    from opencode_introspect.support import words

    if args.full or args.conversation or args.last or args.around is not None:
        raise InvalidInputError(
            "A recap covers the whole session, so --full, --conversation, --last and --around do "
            "not go with it. To choose its size, use --budget."
        )
    budget = _USUAL_BUDGET if args.budget is None else args.budget
    if 0 < budget < (least := _LEAST_BUDGET * (2 if args.json else 1)):
        raise InvalidInputError(f"{budget} tokens hold no recap. Give {least} or more.")
    recap = history.recap(name, redact=args.redact is not False, **filters)
    if budget:
        recap = fitted(recap, budget, as_json.dumps if args.json else recap_text)
    if args.json:
        console.json(recap)
    else:
        console.write(recap_text(recap))
    if recap.masked:
        console.hint(f"{words.count(recap.masked, 'secret')} masked; --no-redact turns that off.")
    return 0


def _chosen(transcript: Transcript, args: Namespace) -> list[Turn]:
    turns = transcript.turns()
    if transcript.focus and not (args.json and args.around is None):
        reach = _USUAL_REACH if args.around is None else args.around
        turns = excerpts.around(turns, transcript.focus, reach)
    turns = excerpts.last_turns(turns, args.last)
    return excerpts.conversation(turns) if args.conversation else turns
