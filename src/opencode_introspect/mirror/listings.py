"""Make this machine's listing, and take over what the listings in a mirror say."""

import json

from opencode_introspect.archive import machines
from opencode_introspect.archive.machine_file import MachineFile
from opencode_introspect.archive.store import Archive
from opencode_introspect.mirror.file_format import LISTING, MachineListing
from opencode_introspect.mirror.files import MirrorFiles
from opencode_introspect.support.reporter import Reporter
from opencode_introspect.support.words import count


def own_listing(archive: Archive, files: MirrorFiles, file_names: set[str]) -> MachineListing:
    """Make the listing of this machine, for when it has the files `file_names`."""
    own_id, sources = files.own_id, archive.sources()
    listing = MachineListing(
        # The names of the machines that write here are in their own listings.
        names={
            machine_id: name
            for machine_id, name in archive.machines.names().items()
            if machine_id == own_id or machine_id not in files.names
        },
        files=sorted(
            name
            for name in file_names
            if not name.endswith(LISTING) and (own_id, name) not in files.faults
        ),
        forgotten=archive.forgotten(),
        vanishings=[
            (name, when, lost, stayed)
            for (name, when), (lost, stayed) in sorted(archive.vanishings().items())
            if name in sources and sources[name].machine == own_id
        ],
        damaged=sorted(files.damaged),
    )
    as_stored: MachineListing = json.loads(json.dumps(listing))  # With lists, as in the state.
    return as_stored


def learn_names(archive: Archive, files: MirrorFiles) -> None:
    """Take over the names of the other machines."""
    names = archive.machines.names()
    for writer_id, listing in files.listings.items():
        for machine_id, name in listing["names"].items():
            # Only a machine's own files are sure to have its current name.
            is_news = machine_id == writer_id or machine_id not in names
            is_same = names.get(machine_id) in (name, machines.unique_name(name, machine_id))
            if machine_id != files.own_id and is_news and not is_same:
                with archive.db.writing():
                    archive.machines.set_name(machine_id, name)
                    archive.touch_machine(machine_id)
                names = archive.machines.names()


def adopt_forgotten(
    archive: Archive, files: MirrorFiles, reporter: Reporter, *, known_ids: set[str]
) -> None:
    """Forget what an earlier install of this machine had forgotten.

    That is a machine with the same name, whose id is not among the `known_ids`.
    """
    own_name = archive.machines.own().name
    for writer_id, listing in files.listings.items():
        if writer_id in known_ids or listing["names"].get(writer_id) != own_name:
            continue
        from opencode_introspect.workspace import source_paths

        if new := source_paths.adopt_forgotten(archive, listing["forgotten"]):
            MachineFile(archive.db.path).set_forgotten(archive.forgotten())
            reporter.warn(
                f"The mirror says that a machine with this name had forgotten "
                f"{count(new, 'session')}, so that is left out. To allow one again: "
                "ocin forget --revoke SESSION"
            )


def learn_vanishings(archive: Archive, files: MirrorFiles) -> None:
    """Take over when sessions vanished from each store, which tells a wipe from a deletion."""
    sources, known = archive.sources(), archive.vanishings()
    for machine_id, listing in files.listings.items():
        for name, when, lost, stayed in listing["vanishings"]:
            if machine_id != files.own_id:
                name = machines.shared_name(name, machine_id)
            if name in sources and (name, when) not in known:
                archive.put_vanishing(name, when, lost=lost, stayed=stayed)
