"""Find keys with Kingfisher's scanner and the rules that come with it. It uses no network.

Loading the scanner takes longer than most commands do. So a text is first tested with the same
patterns in RE2, which loads five times as fast, and the scanner is loaded only if one matches.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import TYPE_CHECKING, Any

import re2

from opencode_introspect.secrets.own_rules import syntax
from opencode_introspect.secrets.results import Secret
from opencode_introspect.support import folders
from opencode_introspect.support.file_stamps import file_stamp
from opencode_introspect.support.json_notes import JsonNotes

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_LIKE_A_KEY = re2.compile(
    rb"[A-Za-z0-9]{24}|[A-Za-z0-9]{10}(?:[0-9][A-Za-z]|[A-Za-z][0-9])"
    rb"|(?:[0-9][A-Za-z]|[A-Za-z][0-9])[A-Za-z0-9]{10}"
)
_ESCAPED_LINE_BREAK = re.compile(rb"\\n")
# Our own rules replace these. The first would mask even source code that mentions both markers.
_REPLACED_RULES = ("private-key", "generic-credential-uri")
# Once loaded, the scanner is faster than RE2. After this much text, loading it is the cheaper way.
_MAX_BYTES_WITHOUT_SCANNER = 5_000_000

_loading = Lock()
_bytes_seen = 0


def find(data: bytes) -> Iterator[Secret]:
    """Yield the keys in a text, which must contain no NUL."""
    if not _LIKE_A_KEY.search(data):
        return
    # A leading BOM or a NUL would make the scanner decode the text, which changes every offset,
    # so a space goes first. An escaped line break would hide the start of the next word.
    text = b" " + _ESCAPED_LINE_BREAK.sub(b" \n", data)
    if not _is_scanner_needed(text):
        return
    for finding in scanner().scan(text):
        if rule := _rule_name(finding.rule_id, is_visible=finding.visible):
            location = finding.location
            yield Secret(location["start_offset"] - 1, location["end_offset"] - 1, rule)


def scanner() -> "Scanner":
    """Return the scanner, loading it on first use. Any thread may call this."""
    with _loading:
        return _load_scanner()


def matches_a_pattern(text: bytes) -> bool:
    """Tell whether the scanner could find a key in a text, without loading the scanner."""
    patterns = _pattern_filter()
    # For the scanner a vertical tab is a space, and for RE2 it is not.
    return patterns is None or b"\v" in text or bool(patterns.Match(text))


def _is_scanner_needed(text: bytes) -> bool:
    global _bytes_seen
    _bytes_seen += len(text)
    is_loaded = _load_scanner.cache_info().currsize > 0
    return is_loaded or _bytes_seen > _MAX_BYTES_WITHOUT_SCANNER or matches_a_pattern(text)


def _rule_name(rule_id: str, *, is_visible: bool) -> str | None:
    """Return the name for a label, or None if what the rule finds is not to be masked."""
    name = rule_id.removeprefix("betterleaks.").rpartition("/")[2].partition(".")[0]
    return name if is_visible and name not in _REPLACED_RULES else None


def _cache_folder() -> str:
    if folder := os.environ.get("KF_RULE_CACHE_DIR"):
        return folder
    with suppress(OSError):  # Without a cache the rules are only slower to load.
        folders.make_private(folders.index_folder())
    return os.path.join(folders.index_folder(), "rules")


@cache
def _load_scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=_cache_folder()), base64=False)


@cache
def _pattern_filter() -> Any:
    """Compile the scanner's patterns with RE2. Return None if RE2 cannot read one of them."""
    package = find_spec("kingfisher_sdk")
    assert package and package.origin
    notes = JsonNotes(os.path.join(_cache_folder(), ""), "patterns.json")
    options = syntax.options()
    options.never_capture = options.dot_nl = True
    patterns = re2.Filter()
    try:
        for pattern in notes.cached("patterns", file_stamp(package.origin), _scanner_patterns):
            patterns.Add(syntax.multiline_bytes(_for_re2(pattern)), options)
        patterns.Compile()
    except re2.error:
        return None
    return patterns


def _scanner_patterns() -> list[str]:
    rules = scanner().rules
    return [
        rules.detail(rule["id"])["detection_regex"]
        for rule in rules.metadata()
        if _rule_name(rule["id"], is_visible=rule["visible"])
    ]


def _for_re2(pattern: str) -> str:
    """Rewrite a pattern in RE2's syntax. The result may match more, but never less."""
    if not re.search(r"[\s#]", pattern):  # Then the flag for free spacing changes nothing.
        pattern = pattern.removeprefix("(?x)")
    return re.sub(r"\{(\d+),\d{4,}\}", r"{\1,}", pattern)  # RE2 counts only to 1000.
