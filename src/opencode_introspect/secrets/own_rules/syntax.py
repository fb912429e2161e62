"""The `Rule` type, and the pieces that rules' patterns are built from.

Patterns are for RE2, which matches in linear time. They work on bytes. `^` and `$` match at the
start and end of each line.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

from opencode_introspect.secrets.own_rules.values import is_password
from opencode_introspect.secrets.results import Secret

PASSWORD = "password"

#: What a file read, grep or a diff puts before a line, and the line's own indent.
MARGIN = r"(?:[^\s:\"]+[:-]\d+[:-]|[ \t]*\d+(?:[:|\t]|→))?[ \t]*[+-]?[ \t]*"
#: A text inside JSON starts and ends at a quote.
LINE_START = rf'(?:^|"){MARGIN}'
LINE_END = r'[ \t]*(?:[\r"]|$| #)'
NEXT_LINE = rf"[ \t\r]*\n{MARGIN}"
#: Blank space, which may continue on the next line.
GAP = rf"(?:{NEXT_LINE}|[ \t]*)"

# A quote with a letter after it was an escaped one, and does not close the string.
QUOTED = r"""(?:"((?:[^"\r\n]|"\w)+)"|'((?:[^'\r\n]|''|'\w)+)')"""
#: A string whose content is not the secret.
STRING = r"""(?:"[^"\r\n]*"|'[^'\r\n]*')"""
BARE = r"""([^\s"'`]+)"""
VALUE = rf"""(?:{QUOTED}|["']?{BARE})"""

#: An email address, or the name of a well-known account.
ACCOUNT = r"(?:[\w.+-]+@[\w.-]+|admin|root|sa|postgres|user(?:name)?)"

_SHORT_NAME = r"pass|pwd?|psk"
_OWNER = r"admin|app|auth|bind|db|ftp|key|ldap|mail|new|proxy|root|smtp|sql|ssh|store|user|wifi"
#: If a name ends like this, its value is a password.
PASSWORD_NAME = (
    r"(?:(?i:pass[_-]?(?:word|phrase|code)|passw(?:d|ort)|kennwort|wachtwoord|contrase(?:n|ñ)a"
    rf"|senha|mot[_ ]de[_ ]passe|(?:\b|_|{_OWNER})(?:{_SHORT_NAME}))|[a-z](?:Pass|Pwd?)"
    r"|пароль|Пароль|密码|密碼|パスワード|비밀번호)"
    r"(?i:[_.-]?(?:\d\d?|confirm(?:ation)?|default|dev|local|plain(?:text)?|prod|staging|test"
    r"|value))?"
)

# What follows a value that has no quotes: the next setting, command or tag.
_AFTER_BARE = re.compile(
    rb"[&;,](?:amp;)?[A-Za-z][\w.-]*=|;[A-Z][a-z]+$|,[A-Za-z_]+:|&&|\|\||</|\\+u001b"
)
_BRACKETS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}


class Rule(NamedTuple):
    """A pattern, a test for the value that it captures, and the name to use in the label."""

    #: The secret is the last group that took part in the match.
    pattern: str
    accepts: Callable[[bytes], bool] = is_password
    name: str = PASSWORD

    def find(self, data: bytes) -> Iterator[Secret]:
        for match in compile_pattern(self.pattern).finditer(data):
            start, end = match.span(match.lastindex)
            value = data[start:end]
            if end == match.end():
                value = trim_unquoted_value(value)
            if value and self.accepts(value):
                yield Secret(start, start + len(value), self.name)


class CustomRule(NamedTuple):
    """A rule that needs code of its own. `find` is called only if the pattern matches."""

    pattern: str
    find: Callable[[bytes], Iterator[Secret]]


def trim_unquoted_value(value: bytes) -> bytes:
    """Remove the punctuation or code that follows a value without quotes."""
    if after := _AFTER_BARE.search(value):
        value = value[: after.start()]
    value = value.rstrip(b",;.:\\")
    for _ in range(len(_BRACKETS)):
        opening = _BRACKETS.get(value[-1]) if value else None
        if opening and value.count(opening) < value.count(value[-1]):
            value = value[:-1].rstrip(b",;")
    return value


def options() -> Any:
    """Return the RE2 options for patterns that match bytes."""
    settings = re2.Options()
    settings.encoding = re2.Options.Encoding.LATIN1  # Lone surrogates are not UTF-8.
    settings.max_mem = 32 << 20
    settings.log_errors = False
    return settings


def multiline_bytes(pattern: str) -> bytes:
    """Encode a pattern, and make `^` and `$` match at each line."""
    return f"(?m){pattern}".encode()


@cache
def compile_pattern(pattern: str) -> Any:
    return re2.compile(multiline_bytes(pattern), options())
