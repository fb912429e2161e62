"""The maintained rules: Kingfisher's scanner, with the rules that it ships. It stays offline."""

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

# Loading the rules takes longer than most commands do, so text with nothing like a key is spared.
_LIKE_A_KEY = re2.compile(
    rb"[A-Za-z0-9]{24}|[A-Za-z0-9]{10}(?:[0-9][A-Za-z]|[A-Za-z][0-9])"
    rb"|(?:[0-9][A-Za-z]|[A-Za-z][0-9])[A-Za-z0-9]{10}"
)
# Our own rules cover these. The first takes all between two markers, even the code that names them.
_REPLACED = ("private-key", "generic-credential-uri")
_loading = Lock()


def scanner() -> "Scanner":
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
    """`data` has no NULs."""
    if not _LIKE_A_KEY.search(data):
        return
    # A leading BOM, like a NUL, would make the scanner decode the text anew and move every offset.
    # And after an escaped line break no rule would see the start of a word.
    for finding in scanner().scan(b" " + data.replace(rb"\n", b" \n")):
        rule = finding.rule_id.removeprefix("betterleaks.").rpartition("/")[2].partition(".")[0]
        if finding.visible and rule not in _REPLACED:
            place = finding.location
            yield Secret(place["start_offset"] - 1, place["end_offset"] - 1, rule)
