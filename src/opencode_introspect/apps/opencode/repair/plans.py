"""What `recover`, `restore` and `move` mean to do. Making a plan writes nothing to OpenCode."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from opencode_introspect.apps.opencode.doctor import salvage_need
from opencode_introspect.apps.opencode.doctor.diagnose import findings
from opencode_introspect.apps.opencode.doctor.losses import (
    ELSEWHERE,
    GONE,
    JSON_ONLY,
    OTHER_DATABASE,
    V1_ONLY,
    Losses,
)
from opencode_introspect.apps.opencode.doctor.store_state import StoreState
from opencode_introspect.apps.opencode.inspection import row_history
from opencode_introspect.apps.opencode.inspection.misfiled import inside
from opencode_introspect.apps.opencode.inspection.refused_rows import Refused
from opencode_introspect.apps.opencode.repair import advice
from opencode_introspect.apps.opencode.stored_paths import accepted_form
from opencode_introspect.apps.opencode.writing.restorable import Restorable
from opencode_introspect.errors import InvalidInputError, NotFoundError, WriteError
from opencode_introspect.model import paths
from opencode_introspect.recovery.phrases import named, restore_command, sessions
from opencode_introspect.recovery.results import Step
from opencode_introspect.support.folders import tilde
from opencode_introspect.support.words import count

_ORIGINS = {
    GONE: "the archive",
    JSON_ONLY: "the old JSON files",
    OTHER_DATABASE: "the other database, which stays as it is",
    V1_ONLY: "the 1.x tables, converted by OpenCode 2.x",
}
_MOST_NAMED = 20


@dataclass
class Plan:
    command: str
    #: Copy what the pages hold to the archive first, and plan again.
    salvage: bool = False
    #: Make a new database, setting aside what is in its place.
    replace: bool = False
    #: Sessions to write, each with the code that says where it is.
    restore: dict[str, str] = field(default_factory=dict)
    #: Write the turns that count as undone too.
    with_undone: bool = False
    #: Forgotten sessions that OpenCode has. They go from the old file to the new one directly.
    carry: list[str] = field(default_factory=list)
    mend: Refused = field(default_factory=dict)
    #: Projects with no session, and with a path that OpenCode refuses.
    retire: list[str] = field(default_factory=list)
    #: Sessions to file anew, each with its folder.
    refile: dict[str, str] = field(default_factory=dict)
    unarchive: list[str] = field(default_factory=list)
    #: The old and the new folder of a `move`.
    moved: tuple[str, str] | None = None
    notes: list[str] = field(default_factory=list)

    def steps(self, scene: StoreState) -> list[Step]:
        database, steps = tilde(scene.path), []

        def add(kind: str, message: str, ids: Iterable[str]) -> None:
            if touched := tuple(ids):
                steps.append(Step(kind, message.replace("{}", sessions(touched), 1), touched))

        if self.salvage:
            message = f"Copy to the archive, and put back, what is whole in {database}."
            steps.append(Step("salvage", message))
        if self.replace and (scene.database.state != "missing" or scene.database.wal_size):
            message = (
                f"Rename the {scene.database.state} database and its WAL. They are not deleted."
            )
            steps.append(Step("set-aside", message))
        if self.replace:
            steps.append(Step("create", f"Make a new database, {database}."))
        for code, origin in _ORIGINS.items():
            ids = (id_ for id_, found in self.restore.items() if found == code)
            add("restore", f"Put back {{}} from {origin}.", ids)
        if foreign := [id_ for id_, code in self.restore.items() if code == ELSEWHERE]:
            message = f"Bring in {scene.origins.describe(foreign)}."
            steps.append(Step("restore", message, tuple(foreign)))
        add(
            "restore",
            "Carry over {} that you told ocin to forget. Nothing of that enters the archive.",
            self.carry,
        )
        if self.retire:
            projects = count(len(self.retire), "project")
            steps.append(Step("mend", f"Mend or remove {projects} that OpenCode refuses."))
        add(
            "mend",
            "Mend the records of {} that OpenCode refuses. The archive keeps the originals.",
            self.mend,
        )
        if self.moved:
            add("move", f"Move {{}} from {' to '.join(map(tilde, self.moved))}.", self.refile)
        else:
            add(
                "refile",
                "File {} under the folder and project that OpenCode looks for.",
                self.refile,
            )
        add("unarchive", "Take {} out of OpenCode's own archive.", self.unarchive)
        return steps


def _require_known_schema(scene: StoreState) -> None:
    if scene.database.schema.unknown and scene.database.usable:
        raise WriteError(
            f"{tilde(scene.path)} has a schema that this release of ocin does not know: "
            f"{scene.database.schema.unknown}. Nothing was changed. Upgrade ocin."
        )


def recovery(scene: StoreState, losses: Losses) -> Plan:
    _require_known_schema(scene)
    plan = Plan("recover", salvage_need.must_be_salvaged(scene, losses), restore=dict(losses.lost))
    plan.replace = not scene.database.usable and (plan.salvage or bool(plan.restore))
    plan.carry = _forgotten_but_kept(scene) if plan.replace and plan.salvage else []
    plan.mend = scene.refused
    in_use = {listed.project_id for listed in losses.present.values()}
    plan.retire = [id_ for id_ in scene.refused_projects if id_ not in in_use]
    for session_id in (*scene.filing.mismatched, *scene.filing.misspelled):
        plan.refile[session_id] = scene.database.sessions[session_id].directory
    if foreign := losses.with_code(ELSEWHERE, lost=False):
        plan.notes.append(
            f"It leaves out {scene.origins.describe(foreign)}. To bring one in: "
            f"{restore_command(foreign)}"
        )
    if doubtful := [id_ for id_, code in losses.doubtful.items() if code != ELSEWHERE]:
        plan.notes.append(
            f"It leaves out {sessions(doubtful)} that may have been deleted on purpose: "
            f"{named(doubtful, _MOST_NAMED)}. To put one back: "
            f"{restore_command(doubtful)}"
        )
    if not scene.uses_database:
        plan.notes.append(
            "The sessions are in JSON files, which OpenCode reads up to 1.1. To put them in the "
            "database of a later one, name it with --opencode PATH."
        )
    if not plan.steps(scene) and any(f.severity != "info" for f in findings(scene, losses)):
        plan.notes.append("`ocin doctor` finds something that `recover` cannot fix by itself.")
    return plan


def _forgotten_but_kept(scene: StoreState) -> list[str]:
    """The forgotten sessions that the damaged database has, or had at the last sync."""
    if not (scene.forgotten and scene.archive):
        return []
    for listed in scene.listing.tables.values():
        return sorted(scene.forgotten & listed.keys())
    return sorted(scene.forgotten & scene.archive.fingerprints(scene.name).keys())


def restoration(
    scene: StoreState,
    losses: Losses,
    chosen: Collection[str],
    singled_out: Collection[str],
    *,
    with_undone: bool,
) -> Plan:
    """`chosen` includes subagents. Only those `singled_out` by name are also unarchived."""
    _require_known_schema(scene)
    _require_a_database(scene, "missing", "empty")
    plan, present = Plan("restore", with_undone=with_undone), losses.present
    for session_id in chosen:
        is_lost = session_id not in present or session_id in losses.lost
        if is_lost or _has_gaps(scene, session_id, with_undone=with_undone):
            plan.restore[session_id] = (losses.lost | losses.doubtful).get(session_id, GONE)
    plan.unarchive = [id_ for id_ in singled_out if id_ in present and present[id_].archived]
    if plan.restore and not scene.database.usable:
        plan.replace, plan.salvage = True, salvage_need.must_be_salvaged(scene, losses)
        plan.carry = _forgotten_but_kept(scene) if plan.salvage else []
        # OpenCode imports JSON files only where there is no database yet.
        plan.restore |= dict.fromkeys(losses.with_code(JSON_ONLY), JSON_ONLY)
    plan.notes += advice.on_missing_folders(scene, [i for i in plan.restore if i not in present])
    if not with_undone:
        plan.notes += advice.on_undone_turns(scene, singled_out)
    return plan


def _has_gaps(scene: StoreState, session_id: str, *, with_undone: bool) -> bool:
    stored = scene.archive.stored(session_id) if scene.archive else None
    if stored is None:
        return False
    return Restorable(stored, with_undone=with_undone).has_gaps(scene.database.schema.generation)


def _require_a_database(scene: StoreState, *also: str) -> None:
    if not scene.uses_database:
        raise WriteError(
            "The sessions are in the JSON files of OpenCode 1.1 or older, which ocin does not "
            "write. Nothing was changed. Upgrade OpenCode, then run `ocin recover`."
        )
    if scene.database.state not in ("sound", *also):
        raise WriteError(
            f"The database {tilde(scene.path)} is {scene.database.state}. Nothing was changed. "
            "Run `ocin recover` first."
        )


def relocation(scene: StoreState, old: str, new: str) -> Plan:
    _require_known_schema(scene)
    _require_a_database(scene)
    if not (old and new):
        raise InvalidInputError("A folder's name is empty. Give the old folder and the new one.")
    destination = scene.folders.spelling(os.path.abspath(os.path.expanduser(new)))
    if destination is None:
        raise InvalidInputError(
            f"{new} is not a folder. Nothing was changed. `move` only files sessions anew, so "
            "move the folder itself first."
        )
    if not (paths.is_windows(old) or old.startswith("/")):
        old = os.path.abspath(os.path.expanduser(old))
    plan, arrived = Plan("move", moved=(old, destination)), {}
    as_stored = accepted_form(old, scene.database.schema.generation) or old
    spellings = dict.fromkeys((old, as_stored, os.path.realpath(old)))
    goes_deeper = inside(destination, old) is not None
    for session_id, listed in scene.database.sessions.items():
        directory = listed.directory
        is_there = inside(directory, destination) is not None
        rest = next((r for s in spellings if (r := inside(directory, s)) is not None), None)
        if is_there:
            arrived[session_id] = directory
        moved = f"{destination.rstrip('/')}/{rest}" if rest else destination
        if rest is not None and not (is_there and goes_deeper) and moved != directory:
            plan.refile[session_id] = moved
    # A second run finds sessions in the new folder that once were in the old one.
    earlier = (
        d for head in map(scene.head, arrived) if head for d in row_history.directories(head)
    )
    known = chain(arrived.values(), earlier)
    if not (plan.refile or any(inside(d, s) is not None for d in known for s in spellings)):
        raise NotFoundError(
            f"No session in OpenCode's database belongs to {old}. `ocin doctor` names the folders "
            "that are missing, and `ocin list --json` gives each session's."
        )
    return plan
