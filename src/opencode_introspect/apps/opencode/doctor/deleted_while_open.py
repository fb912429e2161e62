"""What to tell the user when OpenCode still runs on a database that was deleted."""

import shlex


def adrift(holders: dict[int, dict[str, str]]) -> str:
    return (
        f"OpenCode (pid {', '.join(map(str, sorted(holders)))}) still uses a database that was "
        "deleted or replaced. What it writes there is lost when it stops, and its copy may be the "
        "only one."
    )


def rescue_command(holders: dict[int, dict[str, str]]) -> str:
    """It copies the deleted files out of a process, and archives them."""
    pid = min(holders)
    folder = f"~/opencode-rescued-{pid}"
    copies = (f"cp {link} {folder}/{shlex.quote(name)}" for name, link in holders[pid].items())
    return " && ".join([f"mkdir -p -m 700 {folder}", *copies, f"ocin sync {folder}"])
