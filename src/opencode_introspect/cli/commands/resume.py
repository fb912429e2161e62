"""Continue a session, in its own app or in the other one.

Starts the app in the session's folder. Name the session by its id or by words
of its title. With no name, or if several sessions match, choose from a list.
If only the archive has the session, ocin offers to restore it first. If its
folder is not on this computer, ocin asks for the one here, or takes --folder.

--in copies the conversation to the other app, and continues it there. The
original is not changed. The copy has its secrets masked, unless you add
--no-redact. Only shows the plan until you add --apply.

With no terminal, the command is printed, as with --print.
"""

import os
from argparse import ArgumentParser, Namespace

from opencode_introspect.cli import options, repair_output, starting
from opencode_introspect.cli.console import Console
from opencode_introspect.errors import AmbiguousError, InvalidInputError
from opencode_introspect.history import History
from opencode_introspect.model.session import Session
from opencode_introspect.recovery.results import Repair
from opencode_introspect.render.recovery import plan_lines
from opencode_introspect.render.terminal import Style, one_line
from opencode_introspect.resume.results import Resumption

EXAMPLES = (
    "ocin resume",
    "ocin resume forecast cache",
    "ocin resume latest --project .",
    "ocin resume 6Rvg0ky4 --print",
    "ocin resume 6Rvg0ky4 --in claude-code --apply",
)
CANCELLED = 130
_CHOICES_SHOWN = 10


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="SESSION", help="a session, or words of its title")
    add("--print", action="store_true", help="print the command instead of running it")
    add("--in", dest="in_app", metavar="APP", help="continue a copy in opencode or claude-code")
    repair_output.add_folder(parser)
    repair_output.add_opencode(parser)
    repair_output.add_apply(parser)
    options.add_filters(parser)


def run(args: Namespace, history: History, console: Console) -> int:
    if (session := _choose(args, history)) is None:
        return CANCELLED
    folder = args.folder

    def resume(*, apply: bool) -> Resumption:
        return history.resume(
            session.id,
            in_app=args.in_app,
            folder=folder,
            opencode=args.opencode,
            apply=apply,
            redact=args.redact is not False,
        )

    if folder is None and (args.apply or not args.in_app) and repair_output.can_ask(args):
        for missing in resume(apply=False).missing_folders:
            folder = repair_output.ask_for_folder(console, missing)
    result = resume(apply=args.apply)
    if args.json:
        console.json(result)
        return 0
    is_planned_copy = result.launch is None and args.in_app
    if is_planned_copy and not args.print:
        console.lines(_plan(console.style, result))
    else:
        _report(console, result)
    if is_planned_copy:
        console.hint("Nothing was changed. To do this, add --apply.")
        return 0
    if result.launch is None and repair_output.can_ask(args):
        if not console.confirm("Do this, and continue the session?", "--apply"):
            console.hint("Nothing was changed.")
            return CANCELLED
        planned, result = result, resume(apply=True)
        new_notes = [note for note in result.notes if note not in planned.notes]
        _report(console, result._replace(actions=[], notes=new_notes))
    return _continue(args, history, console, result)


def _choose(args: Namespace, history: History) -> Session | None:
    """Return the session that the arguments name, or that the user picks. None means cancelled."""
    filters = options.filters(args)
    name = " ".join(args.words) or filters.pop("session")
    sessions = history.resume_choices(name, in_app=args.in_app, strict=args.apply, **filters)
    if name and len(sessions) == 1:
        return sessions[0]
    if repair_output.can_ask(args) and os.environ.get("TERM") != "dumb":
        from opencode_introspect.cli.picker import pick

        return pick(history, sessions)
    lines = "".join(f"\n  {s.short_id}  {one_line(s.title)}" for s in sessions[:_CHOICES_SHOWN])
    if name:
        problem = f"{name!r} is ambiguous: it matches {len(sessions)} sessions."
        raise AmbiguousError(f"{problem} Name one by its id:{lines}")
    raise InvalidInputError(
        f"There is no terminal to choose in. Name a session, or say `latest`. The latest:{lines}"
    )


def _plan(style: Style, result: Resumption) -> list[str]:
    return plan_lines(style, Repair(result.applied, result.actions, result.notes))


def _report(console: Console, result: Resumption) -> None:
    """Print the plan to standard error, because standard output is for the command."""
    for line in _plan(Style(width=console.style.width), result) if result.actions else result.notes:
        console.hint(line)
    if result.applied:
        console.hint("Done. To reverse it: ocin undo")


def _continue(args: Namespace, history: History, console: Console, result: Resumption) -> int:
    """Start the app, or print the command that does."""
    if (launch := result.launch) is None:
        raise InvalidInputError("The session must be restored first. To do that, add --apply.")
    can_start = repair_output.can_ask(args) and console.style.terminal and not args.demo
    if args.print or args.demo or (result.applied and not can_start):
        console.write(launch.command, "\n")
        if not args.demo and (problem := starting.folder_problem(launch)):
            console.warn(problem)
        return 0
    program = starting.checked_program(launch)
    if not can_start:
        console.write(launch.command, "\n")
        console.hint("The app needs a terminal, so it was not started. Run that command in one.")
        return 0
    console.hint(f"Resuming {result.session.short_id}: {one_line(result.session.title)}")
    history.close()
    console.close()
    return starting.start(program, launch)
