"""`History`, the library's one entry point. The command line, MCP and the viewer call only this.

Each method hands its work to one feature package. It imports that package when it is called, so
that a command loads only what it needs. Result types are named as `ocin.Type` for the same reason.
"""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeVar, Unpack

import opencode_introspect as ocin
from opencode_introspect.model.filters import FilterOptions, When
from opencode_introspect.support.reporter import OnProgress, OnWarning
from opencode_introspect.workspace.runner import DEMO_PATHS, Runner
from opencode_introspect.workspace.workspace import Workspace

Result = TypeVar("Result")
AnyPath = str | os.PathLike[str]

#: The default limits.
LIST_LIMIT = 20
SEARCH_LIMIT = 50
SEARCH_SESSIONS_LIMIT = 20
FILES_LIMIT = 50
PROMPTS_LIMIT = 50
FILLERS_LIMIT = 10


def _paths(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    if isinstance(paths, str | os.PathLike):
        return [os.fspath(paths)]
    return [os.fspath(path) for path in paths]


def _path(path: AnyPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _screen_maker(masker: ocin.Masker | None) -> Callable[..., Any] | None:
    """Return a function that makes the screen which hides secrets from a search."""
    if not masker:
        return None
    from opencode_introspect.secrets.screen import SecretScreen

    return partial(SecretScreen, masker=masker)


class History:
    """All of a user's sessions. Get one from `History.open()`.

    Every call sees what the apps had saved before it. Threads may share one `History`.
    A `limit` of 0 means all. Where a method takes one session, the filters choose `latest`.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    @classmethod
    def open(
        cls,
        source: AnyPath | Iterable[AnyPath] = (),
        *,
        demo: bool = False,
        on_warning: OnWarning | None = None,
        on_progress: OnProgress | None = None,
    ) -> Self:
        """Open the apps' data and the archive.

        With `source` (data folders, databases, backups or exports) or `demo`, read those instead
        and leave the archive alone.
        """
        paths = [*_paths(source), *DEMO_PATHS] if demo else _paths(source)
        return cls(Runner(paths, on_warning, on_progress))

    def close(self) -> None:
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the last call could not read, or could not store."""
        return self._runner.warnings

    def _run(self, task: Callable[[Workspace], Result], *, writes: bool = False) -> Result:
        return self._runner.run(task, writes=writes)

    # What did we do, and where was that?

    def list(
        self,
        *,
        limit: int = LIST_LIMIT,
        sort: str = "updated",
        unfinished: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.Session]:
        """List sessions and subagents, the last updated first.

        `sort` can also be `created`, `cost`, `turns`, `messages`, `title` or `project`.
        `unfinished` keeps those that were cut off, failed, were interrupted or have open todos.
        """
        from opencode_introspect.sessions.listing import list_sessions

        return self._run(
            lambda workspace: list_sessions(
                workspace, filters, limit, sort=sort, unfinished=unfinished
            )
        )

    def digest(
        self,
        *,
        limit: int = LIST_LIMIT,
        sort: str = "updated",
        unfinished: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Digest:
        """Summarise each session's prompts, outcome, files, commits and cost within the span.

        It chooses sessions as `list` does. A subagent's work counts with its parent.
        """
        from opencode_introspect.digest.building import digest

        return self._run(
            lambda workspace: digest(workspace, filters, limit, sort=sort, unfinished=unfinished)
        )

    def prompts(
        self,
        *,
        corrections: bool = False,
        limit: int = PROMPTS_LIMIT,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.Prompt]:
        """List what the user typed, the newest first.

        `corrections` keeps only the prompts that follow an interruption, an undo or a refusal.
        """
        from opencode_introspect.prompts.listing import list_prompts

        return self._run(
            lambda workspace: list_prompts(workspace, filters, corrections=corrections, limit=limit)
        )

    def projects(self, **filters: Unpack[FilterOptions]) -> dict[str, int]:
        """Count the sessions in each project, the last used first."""
        from opencode_introspect.sessions.listing import list_projects

        return self._run(lambda workspace: list_projects(workspace, filters))

    def machines(self) -> builtins.list[str]:
        """List the machines that sessions came from. The filter `machine` accepts these names."""
        from opencode_introspect.sessions.listing import list_machines

        return self._run(list_machines)

    def apps(self) -> builtins.list[str]:
        """List the apps that sessions ran in. The filter `app` accepts these names."""
        from opencode_introspect.sessions.listing import list_apps

        return self._run(list_apps)

    def session(self, name: str) -> ocin.Session:
        """Find the session that an id, a piece of one, a slug, title words or `latest` name."""
        from opencode_introspect.sessions.reading import find_session

        return self._run(lambda workspace: find_session(workspace, name))

    def show(self, name: str = "latest", **filters: Unpack[FilterOptions]) -> ocin.Transcript:
        """Read a whole session. Given a hit's handle, the transcript's `focus` is that place."""
        from opencode_introspect.sessions.reading import read_session

        return self._run(lambda workspace: read_session(workspace, name, filters))

    def window(self, name: str, start: int | None = None, count: int = 40) -> ocin.Window:
        """Read `count` messages from the position `start`, with an outline of all turns.

        Without `start`, they are the first ones, or those around a hit's handle. For a long
        session this is much faster than `show`.
        """
        from opencode_introspect.sessions.window import read_window

        return self._run(lambda workspace: read_window(workspace, name, start, count))

    def revision(self, name: str) -> int:
        """Return a number that changes whenever the session does."""
        from opencode_introspect.sessions.reading import revision

        return self._run(lambda workspace: revision(workspace, name))

    def search(
        self,
        query: str,
        *,
        limit: int = SEARCH_LIMIT,
        masker: ocin.Masker | None = None,
        **options: Unpack[ocin.SearchOptions],
    ) -> builtins.list[ocin.Hit]:
        """Find text. There is one hit for each part that has it, the newest first.

        The options are `regex`, `ranked`, `case_sensitive`, `kinds`, `tool`, `exclude_session` and
        the filters. With `ranked`, the hits are the best parts of the best sessions.
        With a `masker`, no match touches a secret, and the snippets are masked.
        """
        from opencode_introspect.search.query import Query

        checked = Query(query, limit=limit, make_screen=_screen_maker(masker), **options)
        return self._run(checked.hits)

    def search_sessions(
        self,
        query: str,
        *,
        limit: int = SEARCH_SESSIONS_LIMIT,
        per_session: int = 3,
        masker: ocin.Masker | None = None,
        **options: Unpack[ocin.SearchOptions],
    ) -> builtins.list[ocin.SessionHits]:
        """Search as `search` does, but return `limit` sessions with `per_session` hits each.

        Sessions with a match in the title, a prompt or a reply come first, the newest match first.
        With `ranked`, the best sessions come first. A `per_session` of 0 means all hits.
        """
        from opencode_introspect.search.query import Query

        checked = Query(query, limit=limit, make_screen=_screen_maker(masker), **options)
        return self._run(partial(checked.sessions, per_session=per_session))

    def files(
        self,
        path: AnyPath | None = None,
        *,
        changed: bool = False,
        diff: bool = False,
        anywhere: bool = False,
        limit: int = FILES_LIMIT,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.FileEvent]:
        """List what sessions did to a file, to a folder, or to any file, the newest first.

        `changed` leaves out reads, and `diff` adds the changes. The filter `session` includes its
        subagents. With `anywhere`, a relative path is looked for in every project.
        """
        from opencode_introspect.files.events import file_events

        return self._run(
            lambda workspace: file_events(
                workspace,
                _path(path),
                filters,
                changed=changed,
                diff=diff,
                anywhere=anywhere,
                limit=limit,
            )
        )

    # Can I carry on with it?

    def resume_command(self, session: ocin.Session | str) -> str | None:
        """Return the shell command that continues a session, if its app still has it."""
        from opencode_introspect.resume.launching import resume_command

        return self._run(lambda workspace: resume_command(workspace, session))

    def resume_choices(
        self,
        name: str | None = None,
        *,
        in_app: str | None = None,
        strict: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.Session]:
        """List the sessions that a name may mean to `resume`, or with no name all but subagents.

        With `strict`, words match as they do for a command that changes something.
        """
        from opencode_introspect.resume.continuing import choices

        return self._run(
            lambda workspace: choices(workspace, name, filters, in_app=in_app, strict=strict)
        )

    def resume(
        self,
        name: str = "latest",
        *,
        in_app: str | None = None,
        folder: AnyPath | None = None,
        apply: bool = False,
        opencode: AnyPath | None = None,
        redact: bool = True,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Resumption:
        """Work out what to start to continue a session. It starts nothing.

        A session that its app lacks is restored first. With `in_app`, it is copied to that app.
        Without `apply`, both are only planned. `folder` is the folder for the session or its copy.
        With `redact`, a copy has its secrets masked.
        """
        from opencode_introspect.resume.continuing import resume

        if in_app:
            self._runner.require_own_archive("resume --in")
        return self._run(
            lambda workspace: resume(
                workspace,
                name,
                filters,
                in_app=in_app,
                folder=_path(folder),
                program=_path(opencode),
                apply=apply,
                masker=self.masker() if in_app and redact else None,
            ),
            writes=apply,
        )

    def recap(
        self, name: str = "latest", *, redact: bool = True, **filters: Unpack[FilterOptions]
    ) -> ocin.Recap:
        """Summarise a session: its goal, what was done, its files and checks, and what is open."""
        from opencode_introspect.recap.summary import recap_session

        return self._run(
            lambda workspace: recap_session(
                workspace, name, filters, masker=self.masker() if redact else None
            )
        )

    # Was the work any good?

    def review(
        self,
        name: str = "latest",
        *,
        masker: ocin.Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Review:
        """Review a session with its subagents: each turn in brief, and the findings.

        With a `masker`, secrets are masked before any text is shortened.
        """
        from opencode_introspect.review.assess import review_session

        return self._run(lambda workspace: review_session(workspace, name, filters, masker=masker))

    def review_all(
        self,
        *,
        limit: int = LIST_LIMIT,
        seconds: float = float("inf"),
        on_partial: Callable[[ocin.Overview], None] | None = None,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Overview:
        """List the sessions that need a look, the worst first, with rates by model and agent.

        It reviews the latest sessions first, and stops after about `seconds`. The next call goes on
        from there. While a long review runs, `on_partial` gets the results so far.
        """
        from opencode_introspect.review.overview import overview

        return self._run(
            lambda workspace: overview(
                workspace, filters, limit=limit, seconds=seconds, on_partial=on_partial
            )
        )

    def compare(
        self,
        names: Iterable[str] = (),
        *,
        limit: int = LIST_LIMIT,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.Compared]:
        """Set the named sessions side by side, or else the latest that pass the filters."""
        from opencode_introspect.review.comparison import compare

        chosen = [names] if isinstance(names, str) else [*names]
        return self._run(lambda workspace: compare(workspace, chosen, filters, limit))

    def errors(
        self, *, limit: int = LIST_LIMIT, **filters: Unpack[FilterOptions]
    ) -> ocin.ErrorReport:
        """Group failed calls and refused permissions by cause, the most frequent first."""
        from opencode_introspect.review.errors import error_report

        return self._run(lambda workspace: error_report(workspace, filters, limit))

    def review_marks(self, session_ids: Iterable[str]) -> dict[str, ocin.ReviewMark]:
        """Find which of some sessions need a look. It takes whole ids, and reads no others."""
        from opencode_introspect.review.overview import review_marks

        ids = [*session_ids]
        return self._run(lambda workspace: review_marks(workspace, ids))

    # What did it cost?

    def usage(
        self, by: str = "day", *, limit: int = 0, **filters: Unpack[FilterOptions]
    ) -> ocin.UsageReport:
        """Add up cost and tokens by a key of `ocin usage --by`, such as day, model or app.

        The filters choose model calls, and `session` includes its subagents. A `limit` keeps the
        latest periods, or else the most expensive rows. By tool, the rows count tool calls.
        """
        from opencode_introspect.usage.breakdown import usage_report

        return self._run(lambda workspace: usage_report(workspace, by, filters, limit))

    def context(
        self, name: str = "latest", *, limit: int = FILLERS_LIMIT, **filters: Unpack[FilterOptions]
    ) -> ocin.ContextReport:
        """Show how a session's context grew, and the `limit` largest things that filled it."""
        from opencode_introspect.usage.context import context_report

        return self._run(lambda workspace: context_report(workspace, name, filters, limit))

    # Why is my session gone, and can I have it back?

    def doctor(
        self, name: str | None = None, *, deep: bool = False, opencode: AnyPath | None = None
    ) -> ocin.Diagnosis:
        """Find out why sessions are missing, or why the one with this name is.

        `deep` checks every page of the archive and of the app's database. `opencode` is the path
        of that program, if it is not on PATH.
        """
        from opencode_introspect.recovery.doctor import diagnose

        return self._run(
            lambda workspace: diagnose(workspace, name, program=_path(opencode), deep=deep)
        )

    def recover(
        self,
        names: str | Iterable[str] = (),
        *,
        apply: bool = False,
        opencode: AnyPath | None = None,
    ) -> ocin.Repair:
        """Plan every fix that needs no more information. With `apply`, carry the plan out.

        With `names`, fix only those sessions, even if they seem abandoned.
        """
        from opencode_introspect.recovery.repairs import recover

        self._runner.require_own_archive("recover")
        chosen = _names(names)
        return self._run(
            lambda workspace: recover(workspace, chosen, program=_path(opencode), apply=apply),
            writes=apply,
        )

    def restore(
        self,
        names: str | Iterable[str] = (),
        *,
        apply: bool = False,
        opencode: AnyPath | None = None,
        undone: bool = False,
        folder: AnyPath | Mapping[str, str] | None = None,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Repair:
        """Put the named or filtered sessions back in their app, with their subagents.

        With `undone`, the turns that count as undone go back too. Without `apply`, it only plans.
        `folder` is the sessions' folder here, if they ran in another. It can also map each of
        those folders to the one here.
        """
        from opencode_introspect.recovery.repairs import restore

        self._runner.require_own_archive("restore")
        named = _names(names)
        return self._run(
            lambda workspace: restore(
                workspace,
                named,
                filters,
                program=_path(opencode),
                undone=undone,
                folder=folder,
                apply=apply,
            ),
            writes=apply,
        )

    def move(self, old: AnyPath, new: AnyPath, *, apply: bool = False) -> ocin.Repair:
        """Make the sessions of a folder that was moved or renamed appear in the new one."""
        from opencode_introspect.recovery.repairs import move

        self._runner.require_own_archive("move")
        return self._run(
            lambda workspace: move(workspace, os.fspath(old), os.fspath(new), apply=apply),
            writes=apply,
        )

    def shrink(
        self,
        *,
        older_than: When | None = None,
        work_dir: AnyPath | None = None,
        apply: bool = False,
    ) -> ocin.ShrinkReport:
        """Measure where the disk space goes, and plan to free what the app does not need.

        Sessions last used before `older_than` go too, once the archive is proven to restore them.
        The new database is built in `work_dir`, if given. With `apply`, carry the plan out.
        """
        from opencode_introspect.shrink.run import shrink

        self._runner.require_own_archive("shrink")
        return self._run(
            lambda workspace: shrink(
                workspace, older_than=older_than, work_dir=_path(work_dir), apply=apply
            ),
            writes=apply,
        )

    def undo(self, *, apply: bool = False) -> ocin.Repair:
        """Reverse the last applied plan. What the app wrote since then stays."""
        from opencode_introspect.recovery.repairs import undo

        self._runner.require_own_archive("undo")
        return self._run(lambda workspace: undo(workspace, apply=apply), writes=apply)

    def salvage(self, path: AnyPath | None = None) -> ocin.SalvageReport:
        """Copy to the archive all that is still intact in a damaged database.

        `path` is a database or a data folder, by default the one in use. It is only read.
        """
        from opencode_introspect.recovery.repairs import salvage

        self._runner.require_own_archive("salvage")
        return self._run(lambda workspace: salvage(workspace, _path(path)), writes=True)

    # Can you keep it safe?

    def sync(
        self, paths: AnyPath | Iterable[AnyPath] = (), *, deep: bool = False
    ) -> ocin.SyncReport:
        """Archive and index all that is new in the apps' data, and whatever is at `paths`.

        It also checks a slice of the archive for damage. With `deep`, it checks all of it. It then
        also compares every record, to find edits that nothing else reveals.
        """
        from opencode_introspect.sync.run import sync

        self._runner.require_own_archive("sync")
        more = _paths(paths)
        return self._run(lambda workspace: sync(workspace, more, deep=deep), writes=True)

    def backup(self, folder: AnyPath | None = None, *, keep: int | None = None) -> ocin.Backup:
        """Copy the archive and the apps' stores, without credentials, to a new folder in `folder`.

        With `keep`, only that many of this machine's backups stay there. An older one is never
        deleted while one of its records is missing from the kept backups.
        """
        from opencode_introspect.backup.create import back_up

        self._runner.require_own_archive("backup")
        return self._run(lambda workspace: back_up(workspace, _path(folder), keep), writes=True)

    def mirror(
        self, folder: AnyPath, *, deep: bool = False, start_over: bool = False
    ) -> ocin.MirrorReport:
        """Write what is new in the archive to a shared folder, and read what others wrote there.

        `deep` checks and reads every file again. A mirror that was used before and is gone counts
        as unmounted, unless `start_over` is set.
        """
        from opencode_introspect.mirror.run import mirror

        self._runner.require_own_archive("mirror")
        path = os.fspath(folder)
        return self._run(
            lambda workspace: mirror(workspace, path, deep=deep, start_over=start_over), writes=True
        )

    def dismiss_damage(self) -> int:
        """Stop reporting what damage took from the archive, and return how many sessions that is.

        The gaps stay marked, and a backup can still fill them.
        """
        from opencode_introspect.workspace.healing import dismiss_damage

        self._runner.require_own_archive("doctor --dismiss")
        return self._run(dismiss_damage, writes=True)

    def forget(self, name: str, *, apply: bool = True) -> builtins.list[ocin.Session]:
        """Remove a session and its subagents from the archive, its own backups and the index.

        The app's own copy stays, and is not archived again. A warning names all other copies.
        It returns the sessions. Without `apply`, that is all it does.
        """
        from opencode_introspect.forget.erase import forget

        self._runner.require_own_archive("forget")
        return self._run(lambda workspace: forget(workspace, name, apply=apply), writes=True)

    def revoke_forget(self, name: str) -> str:
        """Let a forgotten session be archived again, if its app has it. Returns its id."""
        from opencode_introspect.forget.erase import revoke

        self._runner.require_own_archive("forget")
        return self._run(lambda workspace: revoke(workspace, name), writes=True)

    def install(
        self, parts: str | Iterable[str] = (), *, mirror: AnyPath | None = None, apply: bool = False
    ) -> ocin.SetupReport:
        """Set up `skill`, `mcp`, `plugin`, `hooks` and `timer`, or some. Without `apply`, plan.

        With `mirror`, each sync also makes a round with that folder.
        """
        from opencode_introspect.install.parts import install

        self._runner.require_own_archive("install")
        return install(parts, mirror_folder=_path(mirror), apply=apply)

    def uninstall(
        self, parts: str | Iterable[str] = (), *, apply: bool = False
    ) -> ocin.SetupReport:
        """Remove what `install` set up. The archive stays."""
        from opencode_introspect.install.parts import uninstall

        self._runner.require_own_archive("uninstall")
        return uninstall(parts, apply=apply)

    # How do I pass it on?

    def export(
        self,
        names: str | Iterable[str] = "latest",
        *,
        format: str | None = None,
        to: AnyPath | Callable[[str], object] | None = None,
        overwrite: bool = False,
        redact: bool = True,
        redact_data: bool = False,
        subagents: bool = True,
        conversation: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Export:
        """Export the named sessions, or with `names=()` all that pass the filters.

        The text goes `to` a file, a folder or a function, or else into the result. Without a
        `format`, a file's ending decides, and the default is Markdown. `redact` masks secrets in
        Markdown, HTML and Parquet, and `redact_data` in the other formats. `conversation` keeps
        only what the user and the model said.
        """
        from opencode_introspect.export.exporter import export

        return export(
            self._runner,
            _names(names),
            filters,
            format=format,
            to=to,
            overwrite=overwrite,
            redact=redact,
            redact_data=redact_data,
            subagents=subagents,
            conversation=conversation,
            get_masker=self.masker,
        )

    def masker(self) -> ocin.Masker:
        """Make a `Masker` that knows every secret which the history holds now."""
        from opencode_introspect.secrets.known import history_masker

        return history_masker(self._runner)

    def secrets(
        self,
        *,
        kinds: str | Iterable[str] = (),
        tool: str | None = None,
        limit: int = 0,
        masker: ocin.Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> builtins.list[ocin.Hit]:
        """Find secrets. There is one masked hit for each in each part, the newest first."""
        from opencode_introspect.secrets.search import find_secrets

        return self._run(
            lambda workspace: find_secrets(
                workspace,
                filters,
                kinds=kinds,
                tool=tool,
                limit=limit,
                masker=masker or self.masker(),
            )
        )

    def sql(
        self,
        query: str,
        values: Sequence[Any] | Mapping[str, Any] = (),
        *,
        masker: ocin.Masker | None = None,
        **filters: Unpack[FilterOptions],
    ) -> ocin.Table:
        """Run one SELECT over the views. `values` fill its placeholders, `?` or `:name`.

        The filters choose the sessions in the views. With a `masker`, the query sees masked text.
        """
        from opencode_introspect.sql.query import run

        return self._run(
            lambda workspace: run(workspace, workspace.filters(**filters), query, values, masker)
        )
