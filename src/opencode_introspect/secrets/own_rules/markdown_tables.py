"""Find secrets in Markdown tables, where only a column's heading says what a cell holds."""

import re
from collections.abc import Iterator

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.own_rules.syntax import LINE_END, MARGIN, PASSWORD, PASSWORD_NAME
from opencode_introspect.secrets.own_rules.tokens import TOKEN
from opencode_introspect.secrets.results import Secret

# The row of dashes under the headings.
_DELIMITER_ROW = rf"^{MARGIN}\|?((?: *:?-+:? *\|)+(?: *:?-+:?)?){LINE_END}"
_ROW_MARGIN = re.compile(rf"{MARGIN}\|?".encode())
_CELL = re.compile(rb"((?:\\+\||[^|])*)\|?")
# A cell holds a code span or one word. It may be in bold, and be followed by a remark.
_CELL_VALUE = re.compile(
    rb"""\s*(?:\*\*)?(?:`(?P<code>[^`]+)`|["']?(?P<word>[^\s`"]+?)["']?(?:\*\*)?"""
    rb"""(?:\s*$|\s+\(|\s+[-#] |"[,}\]])|(?P<phrase>[a-z]+(?: [a-z0-9]+){2,6})\s*$)"""
)

_HEADING_END = r"[\s*`:]*(?:\([^()]*\)[\s*]*)?\z"
_PASSWORD_HEADING = rf"(?:{PASSWORD_NAME}|(?i:secret))s?{_HEADING_END}"
_TOKEN_HEADING = rf"(?i:token|secret|(?:access|api|private|secret)[ _-]?key){_HEADING_END}"
_ACCOUNT_HEADING = re.compile(rb"(?i)user|log ?in|e-?mail|account|ssid")
# These also head columns of test results and of folders, or say something about a password.
_DOUBTFUL_HEADING = re.compile(
    rb"(?i)\b(?:pass|pwd?|secrets?|change|forgot|has|hash\w*|needs?|requires?|reset|uses?)\b"
)
_NO_VALUE = re.compile(rb"(?i)n/a|tbd|todo|same|unset|sso|o?auth\d?|b?crypt|argon2\w*|sha-?\d+")
_MAX_ROW_LENGTH = 2000


def _find(data: bytes) -> Iterator[Secret]:
    """Yield the secrets in each column whose heading names a password, a key or a token."""
    for delimiter in syntax.compile_pattern(_DELIMITER_ROW).finditer(data):
        column_count = len(re.findall(rb"-+", delimiter[1]))
        headings = _headings(data, delimiter.start(), column_count)
        secret_headings = {heading for heading in headings if _names_a_secret(heading)}
        if not secret_headings:
            continue
        other_headings = set(headings) - secret_headings
        has_accounts = any(_ACCOUNT_HEADING.search(heading) for heading in other_headings)
        for cells in _body_rows(data, delimiter.end(1)):
            for heading, cell in zip(headings, cells, strict=False):
                if heading not in secret_headings:
                    continue
                if secret := _secret_in(data, cell, heading, has_accounts=has_accounts):
                    yield secret


def _headings(data: bytes, delimiter_start: int, column_count: int) -> list[bytes]:
    """Return the cells of the line above the delimiter row."""
    above = data[max(delimiter_start - _MAX_ROW_LENGTH, 0) : delimiter_start]
    line = above.removesuffix(b"\n").rpartition(b"\n")[2].rstrip().removesuffix(b"|")
    # Count from the right, because a line number or the start of some JSON may come first.
    return re.split(rb"(?<!\\)\|", line)[-column_count:]


def _matches(pattern: str, heading: bytes) -> bool:
    return bool(syntax.compile_pattern(pattern).search(heading))


def _names_a_secret(heading: bytes) -> bool:
    return _matches(_PASSWORD_HEADING, heading) or _matches(_TOKEN_HEADING, heading)


def _body_rows(data: bytes, position: int) -> Iterator[list[tuple[int, int]]]:
    """Yield the start and end of each cell, for each row below the line at `position`."""
    end = data.find(b"\n", position)
    while end >= 0:
        start = end + 1
        end = data.find(b"\n", start)
        row_end = end if end >= 0 else len(data)
        margin = _ROW_MARGIN.match(data, start, row_end)
        if not margin or data.find(b"|", margin.end(), row_end) < 0:
            return
        if _matches(_DELIMITER_ROW, data[start:row_end]):  # Another table starts here.
            return
        yield [cell.span(1) for cell in _CELL.finditer(data, margin.end(), row_end)]


def _secret_in(
    data: bytes, cell: tuple[int, int], heading: bytes, *, has_accounts: bool
) -> Secret | None:
    """Return the secret in a cell, unless the cell only describes one, as "Required" does."""
    start, end = cell
    match = _CELL_VALUE.match(data, start, min(end, start + _MAX_ROW_LENGTH))
    if not match or not match.lastgroup:
        return None
    value = match[match.lastgroup]
    start, end = match.span(match.lastgroup)
    if _matches(_TOKEN_HEADING, heading) and values.is_random(value) and values.is_token(value):
        return Secret(start, end, TOKEN)
    if not _matches(_PASSWORD_HEADING, heading) or _NO_VALUE.fullmatch(value):
        return None
    if not values.is_password(value) or values.is_sentence(value) or not values.is_literal(value):
        return None

    if _DOUBTFUL_HEADING.search(heading) and not has_accounts:
        is_secret = values.is_typical_password(value)
    elif values.is_common_word(value):
        is_secret = values.is_default_password(value) or not value.isalpha()
    elif match.lastgroup != "code" and values.is_inflected_word(value):
        is_secret = False
    elif match.lastgroup != "code" and re.fullmatch(rb"[A-Za-z]{,7}|.* .*", value):
        is_secret = has_accounts  # Elsewhere, a short word or a phrase is probably a remark.
    else:  # Any other word, but not a sign such as a tick.
        is_secret = bool(re.search(rb"\w\w", value))
    return Secret(start, end, PASSWORD) if is_secret else None


RULE = syntax.CustomRule(_DELIMITER_ROW, _find)
