"""Name a file in the URI form that gives SQLite its options."""

import os


def sqlite_uri(path: str, options: str) -> str:
    """Return the URI of a file, with options such as `mode=ro`.

    The path is escaped as a whole. `Path.as_uri` makes the server of a Windows network path the
    URI's host, which SQLite refuses.
    """
    from urllib.parse import quote

    return f"file:{quote(os.fsencode(os.path.abspath(path)), safe='')}?{options}"
