"""Find keys with Kingfisher's scanner and the rules that come with it. It uses no network."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import re2

from opencode_introspect.secrets.results import Secret
from opencode_introspect.support import folders

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Loading the rules takes longer than most commands do, so text with nothing like a key skips it.
_LIKE_A_KEY = re2.compile(
    rb"[A-Za-z0-9]{24}|[A-Za-z0-9]{10}(?:[0-9][A-Za-z]|[A-Za-z][0-9])"
    rb"|(?:[0-9][A-Za-z]|[A-Za-z][0-9])[A-Za-z0-9]{10}"
)
# Our own rules replace these. The first would mask even source code that mentions both markers.
_REPLACED_RULES = ("private-key", "generic-credential-uri")
_loading = Lock()


def scanner() -> "Scanner":
    """Return the scanner, loading it on first use. Any thread may call this."""
    with _loading:
        return _load()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    folder = os.environ.get("KF_RULE_CACHE_DIR")
    if not folder:
        folder = os.path.join(folders.index_folder(), "rules")
        with suppress(OSError):  # Without a cache the rules are only slower to load.
            folders.make_private(folders.index_folder())
    return Scanner(Rules(cache_dir=folder), base64=False)


def find(data: bytes) -> Iterator[Secret]:
    """Yield the keys in a text, which must contain no NUL."""
    if not _LIKE_A_KEY.search(data):
        return
    # A leading BOM or a NUL would make the scanner decode the text, which changes every offset,
    # so a space goes first. An escaped line break would hide the start of the next word.
    for finding in scanner().scan(b" " + data.replace(rb"\n", b" \n")):
        rule = finding.rule_id.removeprefix("betterleaks.").rpartition("/")[2].partition(".")[0]
        if finding.visible and rule not in _REPLACED_RULES:
            location = finding.location
            yield Secret(location["start_offset"] - 1, location["end_offset"] - 1, rule)
