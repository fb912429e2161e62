"""Find values that are assigned to a name such as `DB_PASSWORD` or `apiKey`, in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.own_rules.syntax import PASSWORD, PASSWORD_NAME
from opencode_introspect.secrets.own_rules.tokens import TOKEN
from opencode_introspect.secrets.results import Secret

_KEY_KIND = (
    r"access|account|api|app|auth|encryption|license|master|preshared|private|secret|signing"
)
_TOKEN_NAME = (
    rf"(?i:secret|token|credentials?|\b_?auth|(?:{_KEY_KIND})[_-]?key(?:_base)?)"
    r"|-key-data|_KEY|_AUTH|_PAT|_SALT"
)
_TYPE_ANNOTATION = (
    r"(?:: ?&?(?:'static )?(?i:(?:secret)?str(?:ing)?)\??| string| [Aa]s String|\[\d*\])?"
)
_OPERATOR = r":=|=>|\?=|<-|===?|[:=]|："
_ASSIGNMENT = (
    rf"""(?:({PASSWORD_NAME})|{_TOKEN_NAME})(?:["'`]\]?|\*\*)?{_TYPE_ANNOTATION}"""
    rf"([ \t]*(?:{_OPERATOR})(?:\*\* )?[ \t]*)(?:(?:!!str|&[\w-]+) )?"
)
_SECRET_NAME = rf"(?:{PASSWORD_NAME}|{_TOKEN_NAME}|(?i:authorization)|^(?:access|key|refresh))\z"

_MAX_NAME_LENGTH = 40
_MAX_PASSWORD_LENGTH = 200
_NAME_START = re.compile(rb"[\w.-]*\Z")
# A string may have a prefix, as in b"..." and N'...', or be wrapped, as in SecretStr("...").
_QUOTED = re.compile(
    rb"""(?:[bruNL@]|""(?=")|''(?=')|\[\]byte\(|Field\((?:default=)?"""
    rb"""|(?:Secret\w*|(?:new )?String(?:::from)?|Some|(?i:md5|sha\d*))\()?"""
    rb"""(?:"((?:[^"\r\n]|"\w){1,4000})"|'((?:[^'\r\n]|''|'\w){1,4000})'|`([^`\s]{1,4000})`)"""
)
_BARE = re.compile(rb"""["']?([^\s"'`=](?:[^\s"'`]|(?<=\w)'(?=\w))*)""")
_PHRASE = re.compile(rb"[a-z0-9]{2,20}(?: [a-z0-9]{2,20}){2,6}(?=[\r\n\";])")
_ENDS_LINE = re.compile(rb"""[ \t]*(?:[\r\n]|\Z)|["'`](?!\w)|[ \t]+#""")
_ENDS_SETTING = re.compile(rb"""[\s;&"'`]|,\w+=|\Z""")
_ENDS_ENTRY = re.compile(rb", \w+: | ?\}")
_HARMLESS_NAME = re.compile(
    rb"(?:CACHE|IDEMPOTENCY|OBJECT|PARTITION|PRIMARY|PUBLIC|PUBLISHABLE|SORT)_KEY$|NOPASSWD$"
    rb"|(?i:(?:continuation|idempotency|lock|next\w*|page|pagination|request)[_-]?token)$"
    rb"|^(?i:(?:allow|ask|forgot|has|hide|is|require|show|use)_?-?pass)"
)
# `pass` is also a test's result, `pwd` a folder, and `secret` the name of a stored secret.
_AMBIGUOUS_NAME = re.compile(rb"(?:[a-z]+[_-])?(?:pass|Pass)|PASS|(?i:pwd?|secret)")
# A test's name as runners print it: with its time, as a subtest, or in several words.
_TEST_NAME = re.compile(rb"\S+ \(\d+(?:\.\d+)? ?m?s\)|Test[A-Z_]\w*/|test_\w+_\w")
_ACCOUNT_PREFIX = re.compile(
    rb"(?i)admin|auth|become|bind|db|default|ftp|imap|mail|proxy|root|smtp|sql|ssh|user"
)
_VARIABLE = re.compile(
    rb"[&*@:]?_*(?:[a-z]+(?:[A-Z][a-z]+)+|[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
    rb"|(?:[A-Z][a-z]+){2,})\??"
)
_TWO_WORDS = re.compile(rb"(?!args|config|opts|self|this)[A-Za-z0-9]{4,}\.[A-Za-z0-9]{4,}!?")
_NAME_IN_CODE = re.compile(
    rb"[&*]?(?:(?:(?:\w*_)?pass|\w*Pass)(?:word)?\d?|[A-Za-z_]*(?:pwd|[Hh]ash)\d?"
    rb"|\w*(?:Hasher|Str|String|Bytes|Field|Key|Token|Types?)\d?"
    rb"|(?i:any|await|bool|boolean|bytes|char|data|files|function|int|new|number|object|prompt|self"
    rb"|str|this|unknown|val|varchar|[iuf]\d\d))\??"
)


class _Assignment(NamedTuple):
    name: bytes
    #: The text between the name and the value, including spaces.
    operator: bytes
    start: int
    value: bytes
    is_quoted: bool

    @property
    def is_environment_variable(self) -> bool:
        return self.name.isupper() and self.operator == b"="


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Tell whether a tool's argument with this name may contain a secret."""
    ending = name[-_MAX_NAME_LENGTH:].encode(errors="replace")
    return bool(syntax.compile_pattern(_SECRET_NAME).search(ending))


def _find(data: bytes) -> Iterator[Secret]:
    """Yield each assigned value that looks like a secret, and not like code."""
    read_up_to = 0
    for match in syntax.compile_pattern(_ASSIGNMENT).finditer(data):
        if match.start() < read_up_to:
            continue
        quoted = _QUOTED.match(data, match.end())
        value_match = quoted or _PHRASE.match(data, match.end()) or _BARE.match(data, match.end())
        if not value_match:
            continue
        group = value_match.lastindex or 0
        value = value_match[group] if quoted else syntax.trim_unquoted_value(value_match[group])
        assignment = _Assignment(
            name=_full_name(data, match),
            operator=match[2],
            start=value_match.start(group),
            value=value,
            is_quoted=bool(quoted),
        )
        if rule := _matching_rule(data, assignment, names_password=bool(match[1])):
            read_up_to = assignment.start + len(value)
            yield Secret(assignment.start, read_up_to, rule)
        # To read a long value again for each name inside it would take quadratic time.
        if len(value_match[0]) > _MAX_PASSWORD_LENGTH:
            read_up_to = value_match.end()


def _full_name(data: bytes, match: re.Match[bytes]) -> bytes:
    """Return the complete name. The match covers only its end, such as `PASSWORD`."""
    before = _NAME_START.search(data[max(match.start() - _MAX_NAME_LENGTH, 0) : match.start()])
    ending = re.split(rb"""["'`*\[: ]""", data[match.start() : match.start(2)])[0]
    return ((before[0] if before else b"") + ending).lstrip(b"-").rpartition(b".")[2]


def _matching_rule(data: bytes, assignment: _Assignment, *, names_password: bool) -> str | None:
    """Return the name of the rule that makes the value a secret, or None if it is not one."""
    if not assignment.value or _HARMLESS_NAME.search(assignment.name):
        return None
    if assignment.name == b"secret" and assignment.operator == b":" and not assignment.is_quoted:
        return None  # A piece of a resource's name, as in an ARN.
    names_secret = assignment.name.lower().endswith((b"secret", b"secret_key", b"cli_auth"))
    if not names_password and _is_token(assignment):
        return TOKEN
    if (names_password or names_secret) and _is_password(data, assignment):
        return PASSWORD
    return None


def _is_token(assignment: _Assignment) -> bool:
    if assignment.is_quoted or assignment.is_environment_variable:
        return values.is_token(assignment.value)
    is_one_word = re.fullmatch(rb"[^,;&<>(){}\[\]]+", assignment.value)
    if not is_one_word or _NAME_IN_CODE.fullmatch(assignment.value):
        return False
    return values.is_random(assignment.value) and values.is_token(assignment.value)


def _is_password(data: bytes, assignment: _Assignment) -> bool:
    """Tell whether a value that is assigned to a password's name is a password, and not code."""
    name, operator, start, value, is_quoted = assignment
    if not values.is_password(value) or _repeats_name(name, value):
        return False
    if name == b"PASS" and _TEST_NAME.match(data, start):
        return False
    is_ambiguous = bool(_AMBIGUOUS_NAME.fullmatch(name)) and not _ACCOUNT_PREFIX.match(name)
    if is_ambiguous and (len(value) < 6 or value.isdigit()):
        return False
    if is_quoted:
        may_be_prose = b":" in operator and (b" " in value or data[start - 1 : start] == b"`")
        return not (is_ambiguous and may_be_prose) or _follows_user(data, start)
    # `config.secret` is an expression, but `correct.horse` may be a password.
    is_two_words = _TWO_WORDS.fullmatch(value) and not values.has_naming_word(value)
    if values.is_sentence(value) or (values.is_expression(value) and not is_two_words):
        return False
    if assignment.is_environment_variable or _is_setting(data, assignment):
        return True
    if _NAME_IN_CODE.fullmatch(value):
        return False
    return values.is_unusual_password(value) or _is_word_a_password(
        data, assignment, is_ambiguous=is_ambiguous
    )


def _is_word_a_password(data: bytes, assignment: _Assignment, *, is_ambiguous: bool) -> bool:
    """Judge an unquoted word, which may also be a variable, a type or the start of a sentence."""
    _, operator, start, value, _ = assignment
    if is_ambiguous and not (_follows_user(data, start) or values.is_rare_word(value)):
        return False
    if _VARIABLE.fullmatch(value) and (operator != b"=" or values.has_naming_word(value)):
        return False
    if operator == b":" and len(value) < 6:
        return False
    end = start + len(value)
    if operator == b": " and _ENDS_ENTRY.match(data, end):
        return values.is_rare_word(value)
    ending = _ENDS_SETTING if operator == b"=" else _ENDS_LINE
    return bool(ending.match(data, end))


def _is_setting(data: bytes, assignment: _Assignment) -> bool:
    """Tell whether an assignment is in form data or a config file, where no variable is meant."""
    if assignment.operator != b"=" or _AMBIGUOUS_NAME.fullmatch(assignment.name):
        return False
    name_start = assignment.start - len(assignment.name) - len(assignment.operator)
    before = data[max(name_start - _MAX_NAME_LENGTH, 0) : name_start]
    if re.search(rb"\w[&?]\Z", before):
        return True
    ends_line = _ENDS_LINE.match(data, assignment.start + len(assignment.value))
    return bool(ends_line and re.search(rb"\n(?:[+-]|\d+[:|] )?\Z", before))


def _repeats_name(name: bytes, value: bytes) -> bool:
    """Tell whether the value only names a setting, as in `SECRET_KEY = "aws_secret_key"`."""
    name_words = values.words(name)
    is_name = bool(re.fullmatch(rb"[A-Za-z_]+", value))
    return is_name and len(name_words) > 1 and set(name_words) <= set(values.words(value))


def _follows_user(data: bytes, position: int) -> bool:
    """Tell whether a user's name is given shortly before a position."""
    return bool(re.search(rb"(?i)user|uid|login|ssid", data[max(position - 120, 0) : position]))


RULE = syntax.CustomRule(_ASSIGNMENT, _find)
