"""Tell from its path alone whether a file holds credentials, so that it is never opened."""

import os
import re

from opencode_introspect.support.folders import xdg

_WORDS = (
    "auth|oauth|credentials?|creds|secrets?|tokens?|keys?|apikeys?|passwords?|passwd|logins?"
    "|cookies?|keyring|keychain|keystore|wallet|vault|accounts?"
)
_QUALIFIERS = (
    "mcp|oauth|access|refresh|api|client|service|private|application|default|google|msal|saved"
)
# A name that says nothing else: `auth.json`, `.credentials.json`, `access_tokens.db`.
_CREDENTIAL_NAME = rf"\.?(?:(?:{_QUALIFIERS})[-_.]?)*(?:{_WORDS})\d*(?:\.\w+)*|service\.json"
# Each is matched against a name's words, joined by spaces, without the ending.
_SUSPICIOUS_NAMES = (
    rf"(?:.* )?(?:{_WORDS})(?: (?:cache|store|file|data|backup|bak|old|copy))*(?: \d+)*",
    r"(?:.* )?(?:credentials?|creds|client secret|service account|firebase adminsdk)(?: .*)?",
    # Settings hold API keys too.
    r"(?:.* )?(?:config|settings|appsettings|env)(?: (?:local|dev|development|prod|production))?",
    r"opencode|mcp|hosts|apps|state",
)
# Google Cloud names a key after its project and 12 digits of its id.
_CLOUD_KEY = r"[a-z][a-z0-9-]+-[0-9a-f]{12}\.json"
# A session's id, or the date with which `ocin export` starts a name.
_SESSION_NAME = r"ses_\w{20}|^\d{4}-\d\d-\d\d-"
_SESSION_PLACE = r"(?i)ses_|sessions|export"


def holds_credentials(path: str) -> bool:
    """Whether a file is sure to hold credentials. It is refused even if the user names it."""
    name = os.path.basename(os.path.realpath(path))
    return re.fullmatch(_CREDENTIAL_NAME, name.lower()) is not None


def may_hold_credentials(path: str) -> bool:
    """Whether a file that was found in a folder is too risky to open. A link's target counts."""
    return any(_is_suspicious(place) for place in {path, os.path.realpath(path)})


def _is_suspicious(path: str) -> bool:
    name = os.path.basename(path)
    if name.startswith(".") or holds_credentials(path):
        return True
    if re.search(_SESSION_NAME, name):
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", " ", os.path.splitext(name)[0])
    words = " ".join(re.findall(r"[^\W_]+", spaced.lower()))
    if any(re.fullmatch(pattern, words) for pattern in _SUSPICIOUS_NAMES):
        return True
    if re.fullmatch(_CLOUD_KEY, name):
        return True
    # No list has every program's names. So among their files, only sessions are opened.
    place = _place_among_settings(path)
    return place is not None and not re.search(_SESSION_PLACE, place)


def _place_among_settings(path: str) -> str | None:
    """A file's path from the home folder, if it lies where programs keep their own files."""
    for parent in (xdg("XDG_CONFIG_HOME", ".config"), xdg("CLAUDE_CONFIG_DIR", ".claude")):
        if path.startswith(os.path.join(parent, "")):
            return path.removeprefix(parent)
    home = os.path.expanduser("~")
    for spelling in (home, os.path.realpath(home)):
        if path.startswith(prefix := os.path.join(spelling, "")):
            place = path.removeprefix(prefix).replace(os.sep, "/")
            if re.match(r"\.|snap/|Library/Application Support/|AppData/(?!Local/Temp/)", place):
                return place
    return None
