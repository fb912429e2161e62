"""Values that are assigned to a name such as `DB_PASSWORD` or `apiKey`, in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from opencode_introspect.secrets.own_rules import syntax, values
from opencode_introspect.secrets.own_rules.syntax import PASSWORD, PASSWORD_NAME
from opencode_introspect.secrets.own_rules.tokens import TOKEN
from opencode_introspect.secrets.results import Secret

_KIND = r"access|account|api|app|auth|encryption|license|master|preshared|private|secret|signing"
_TOKEN_NAME = (
    rf"(?i:secret|token|credentials?|\b_?auth|(?:{_KIND})[_-]?key(?:_base)?)"
    r"|-key-data|_KEY|_AUTH|_PAT|_SALT"
)
_TYPE = r"(?:: ?&?(?:'static )?(?i:(?:secret)?str(?:ing)?)\??| string| [Aa]s String|\[\d*\])?"
_SIGN = r":=|=>|\?=|<-|===?|[:=]|："
_ASSIGNMENT = (
    rf"""(?:({PASSWORD_NAME})|{_TOKEN_NAME})(?:["'`]\]?|\*\*)?{_TYPE}"""
    rf"([ \t]*(?:{_SIGN})(?:\*\* )?[ \t]*)(?:(?:!!str|&[\w-]+) )?"
)
_SECRET_NAME = rf"(?:{PASSWORD_NAME}|{_TOKEN_NAME}|(?i:authorization)|^(?:access|key|refresh))\z"

_LONGEST_NAME, _LONGEST_PASSWORD = 40, 200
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
_NO_SECRET = re.compile(
    rb"(?:CACHE|IDEMPOTENCY|OBJECT|PARTITION|PRIMARY|PUBLIC|PUBLISHABLE|SORT)_KEY$|NOPASSWD$"
    rb"|(?i:(?:continuation|idempotency|lock|next\w*|page|pagination|request)[_-]?token)$"
    rb"|^(?i:(?:allow|ask|forgot|has|hide|is|require|show|use)_?-?pass)"
)
# `pass` is also a test's result, `pwd` a folder, and `secret` the name of a stored secret.
_AMBIGUOUS = re.compile(rb"(?:[a-z]+[_-])?(?:pass|Pass)|PASS|(?i:pwd?|secret)")
_ACCOUNT = re.compile(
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
    #: What stands between the name and the value, with its spaces.
    sign: bytes
    start: int
    value: bytes
    is_quoted: bool

    @property
    def is_environment_variable(self) -> bool:
        return self.name.isupper() and self.sign == b"="


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a tool's argument of this name may hold a secret."""
    ending = name[-_LONGEST_NAME:].encode(errors="replace")
    return bool(syntax.compiled(_SECRET_NAME).search(ending))


def find(data: bytes) -> Iterator[Secret]:
    read_up_to = 0
    for match in syntax.compiled(_ASSIGNMENT).finditer(data):
        if match.start() < read_up_to:
            continue
        quoted = _QUOTED.match(data, match.end())
        found = quoted or _PHRASE.match(data, match.end()) or _BARE.match(data, match.end())
        if not found:
            continue
        group = found.lastindex or 0
        value = found[group] if quoted else syntax.trimmed(found[group])
        assigned = _Assignment(
            _name(data, match), match[2], found.start(group), value, bool(quoted)
        )
        if rule := _rule(data, assigned, names_password=bool(match[1])):
            read_up_to = assigned.start + len(value)
            yield Secret(assigned.start, read_up_to, rule)
        if len(found[0]) > _LONGEST_PASSWORD:  # Reading it again for each name would be quadratic.
            read_up_to = found.end()


def _name(data: bytes, match: re.Match[bytes]) -> bytes:
    """The whole name, of which the match has only the end."""
    before = _NAME_START.search(data[max(match.start() - _LONGEST_NAME, 0) : match.start()])
    ending = re.split(rb"""["'`*\[: ]""", data[match.start() : match.start(2)])[0]
    return ((before[0] if before else b"") + ending).lstrip(b"-").rpartition(b".")[2]


def _rule(data: bytes, assigned: _Assignment, *, names_password: bool) -> str | None:
    """The name of the rule by which the value is a secret, if it is one."""
    if not assigned.value or _NO_SECRET.search(assigned.name):
        return None
    if assigned.name == b"secret" and assigned.sign == b":" and not assigned.is_quoted:
        return None  # A piece of a resource's name, as in an ARN.
    is_secret = assigned.name.lower().endswith((b"secret", b"secret_key", b"cli_auth"))
    if not names_password and _is_token(assigned):
        return TOKEN
    if (names_password or is_secret) and _is_password(data, assigned):
        return PASSWORD
    return None


def _is_token(assigned: _Assignment) -> bool:
    if assigned.is_quoted or assigned.is_environment_variable:
        return values.is_token(assigned.value)
    is_one_word = re.fullmatch(rb"[^,;&<>(){}\[\]]+", assigned.value)
    if not is_one_word or _NAME_IN_CODE.fullmatch(assigned.value):
        return False
    return values.is_random(assigned.value) and values.is_token(assigned.value)


def _is_password(data: bytes, assigned: _Assignment) -> bool:
    name, sign, start, value, is_quoted = assigned
    if not values.is_password(value) or _repeats_name(name, value):
        return False
    is_ambiguous = _AMBIGUOUS.fullmatch(name) and not _ACCOUNT.match(name)
    if is_ambiguous and (len(value) < 6 or value.isdigit()):
        return False
    if is_quoted:
        may_be_prose = b":" in sign and (b" " in value or data[start - 1 : start] == b"`")
        return not (is_ambiguous and may_be_prose) or _follows_user(data, start)
    # `config.secret` is an expression, but `correct.horse` need not be one.
    is_two_words = _TWO_WORDS.fullmatch(value) and not values.has_naming_word(value)
    if values.is_sentence(value) or (values.is_expression(value) and not is_two_words):
        return False
    if assigned.is_environment_variable or _is_setting(data, assigned):
        return True
    if _NAME_IN_CODE.fullmatch(value):
        return False
    if values.is_unusual_password(value):
        return True
    # What is left is a word, which may as well be a variable, a type or the start of a sentence.
    if is_ambiguous and not (_follows_user(data, start) or values.is_rare_word(value)):
        return False
    if _VARIABLE.fullmatch(value) and (sign != b"=" or values.has_naming_word(value)):
        return False
    if sign == b":" and len(value) < 6:
        return False
    end = start + len(value)
    if sign == b": " and _ENDS_ENTRY.match(data, end):
        return values.is_rare_word(value)
    return bool((_ENDS_SETTING if sign == b"=" else _ENDS_LINE).match(data, end))


def _is_setting(data: bytes, assigned: _Assignment) -> bool:
    """It stands in a form's data or on a config file's line, where no variable can be meant."""
    if assigned.sign != b"=" or _AMBIGUOUS.fullmatch(assigned.name):
        return False
    name_start = assigned.start - len(assigned.name) - len(assigned.sign)
    before = data[max(name_start - _LONGEST_NAME, 0) : name_start]
    if re.search(rb"\w[&?]\Z", before):
        return True
    ends_line = _ENDS_LINE.match(data, assigned.start + len(assigned.value))
    return bool(ends_line and re.search(rb"\n(?:[+-]|\d+[:|] )?\Z", before))


def _repeats_name(name: bytes, value: bytes) -> bool:
    """As in `SECRET_KEY = "aws_secret_key"`, which names a setting and does not give one."""
    own = values.words(name)
    is_name = bool(re.fullmatch(rb"[A-Za-z_]+", value))
    return is_name and len(own) > 1 and set(own) <= set(values.words(value))


def _follows_user(data: bytes, position: int) -> bool:
    return bool(re.search(rb"(?i)user|uid|login|ssid", data[max(position - 120, 0) : position]))
