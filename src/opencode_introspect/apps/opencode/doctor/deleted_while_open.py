"""Tell the user what to do when OpenCode still runs on a database that was deleted.

`holders` maps each process id to its deleted files: each file's name, and its path in `/proc`.
"""

import shlex

#: What to do if there is no `rescue_command`.
SAVE_BY_EXPORT = (
    "Only that OpenCode can still read the file. In it, run `/export` for each session that has "
    "changed since the last `ocin sync`."
)


def deleted_file_warning(holders: dict[int, dict[str, str]]) -> str:
    pids = ", ".join(map(str, sorted(holders)))
    return (
        f"OpenCode (pid {pids}) still uses a database that was deleted or replaced. This may be "
        "the only copy of your sessions, and it is lost when OpenCode stops."
    )


def rescue_command(holders: dict[int, dict[str, str]]) -> str | None:
    """Return a shell command that copies the deleted files out of a process and archives them.

    Return None on macOS, where no other process can read them.
    """
    pid = min(holders)
    if not holders[pid]:
        return None
    folder = f"~/opencode-rescued-{pid}"
    copies = (f"cp {link} {folder}/{shlex.quote(name)}" for name, link in holders[pid].items())
    return " && ".join([f"mkdir -p -m 700 {folder}", *copies, f"ocin sync {folder}"])
