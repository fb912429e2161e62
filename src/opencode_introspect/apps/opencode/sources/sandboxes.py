"""Find OpenCode's data folders in Snap and Flatpak sandboxes, and on the other side of WSL.

A sandboxed editor sets `XDG_DATA_HOME`, so an OpenCode in its terminal keeps a store of its own.
"""

import os
import sys
from collections.abc import Callable, Iterator

_DATA = os.path.join(".local", "share", "opencode")
#: Where WSL mounts the drives of Windows.
WSL_MOUNTS = "/mnt"
_WSL_REGISTRY_KEY = r"Software\Microsoft\Windows\CurrentVersion\Lxss"


def _subfolders(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def sandbox_folders(in_use: str, has_store: Callable[[str], object]) -> list[str]:
    """List this user's other data folders: in sandboxes, or outside the one that ocin runs in.

    `in_use` is the data folder that OpenCode would use here.
    """
    home = os.path.expanduser("~")
    usual = os.path.join(home, _DATA)
    snaps, flatpaks = os.path.join(home, "snap"), os.path.join(home, ".var", "app")
    if in_use != usual and not in_use.startswith((snaps + os.sep, flatpaks + os.sep)):
        return []  # The user has chosen a folder, perhaps to keep it apart.
    folders = [usual, *(os.path.join(app, "data", "opencode") for app in _subfolders(flatpaks))]
    for snap in _subfolders(snaps):
        # Each update copies the data to a new revision, so the older ones are stale.
        revisions = [os.path.join(snap, "current", _DATA), *_numbered_revisions(snap)]
        folders += [*filter(has_store, revisions)][:1]
        folders.append(os.path.join(snap, "common", _DATA))
    others = [folder for folder in folders if folder != in_use and has_store(folder)]
    by_real_path = {os.path.realpath(folder): folder for folder in others}
    return [folder for real, folder in by_real_path.items() if real != os.path.realpath(in_use)]


def snap_revision_folders() -> list[str]:
    """List where each revision of each Snap would have its data."""
    snaps = _subfolders(os.path.join(os.path.expanduser("~"), "snap"))
    return [folder for snap in snaps for folder in _numbered_revisions(snap)]


def _numbered_revisions(snap: str) -> list[str]:
    """List the data folders of a Snap's revisions, newest first."""
    numbered = [path for path in _subfolders(snap) if os.path.basename(path).isdecimal()]
    numbered.sort(key=lambda path: int(os.path.basename(path)), reverse=True)
    return [os.path.join(path, _DATA) for path in numbered]


def wsl_folders() -> Iterator[str]:
    """Yield where the other side of WSL may have data: on Windows, or in a distribution."""
    if sys.platform == "win32":
        roots = [rf"\\wsl.localhost\{name}" for name in _distributions()]
        homes = [
            home for root in roots for home in (*_subfolders(rf"{root}\home"), rf"{root}\root")
        ]
    else:
        drives = [path for path in _subfolders(WSL_MOUNTS) if len(os.path.basename(path)) == 1]
        homes = [home for drive in drives for home in _subfolders(f"{drive}/Users")]
    return (os.path.join(home, _DATA) for home in homes)


def _distributions() -> list[str]:
    """List the names of the installed WSL distributions, without Docker's own."""
    names: list[str] = []
    if sys.platform == "win32":
        import winreg

        try:
            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, _WSL_REGISTRY_KEY) as all_keys:
                for index in range(winreg.QueryInfoKey(all_keys)[0]):
                    with winreg.OpenKey(all_keys, winreg.EnumKey(all_keys, index)) as key:
                        names.append(winreg.QueryValueEx(key, "DistributionName")[0])
        except OSError:  # WSL is not installed.
            pass
    return [name for name in names if not name.startswith("docker-desktop")]
