"""Rules for passwords in connection strings, in config files that use no `=`, and in sentences."""

from opencode_introspect.secrets.own_rules import values
from opencode_introspect.secrets.own_rules.syntax import (
    ACCOUNT,
    BARE,
    GAP,
    LINE_END,
    LINE_START,
    MARGIN,
    NEXT_LINE,
    PASSWORD_NAME,
    QUOTED,
    VALUE,
    Rule,
)
from opencode_introspect.secrets.own_rules.tokens import TOKEN

_URL_RULE = "url-password"
_TOKEN_NAME = r"(?i:token|(?:api|access|secret|private)[_-]?key)"
_NAME = rf"[\w.:/-]*(?:{PASSWORD_NAME}|(?i:secret))"
_DIRECTIVES = r"requirepass|masterauth|sentinel auth-pass \S+|rootpw|wpa-psk|auth_pass|bindpw"
_WHOSE = r"(?: for| of)(?: [\w.@-]+){1,3}"
_IN_SENTENCE = rf"(?i:\bpass(?:word|phrase)(?:(?:{_WHOSE})?(?: is| was| to):?|{_WHOSE}:) (?:now )?)"
_LOGIN = r"(?i)\b(?:credentials|creds|log ?in(?: with| as)?):? `?"


def _is_setting_value(value: bytes) -> bool:
    """Accept a password, but not the next word of a sentence that starts with "password"."""
    return values.is_password(value) and values.is_literal(value) and not _is_english_word(value)


def _is_english_word(value: bytes) -> bool:
    is_short_word = value.isalpha() and len(value) < 6
    return is_short_word or values.is_common_word(value) or values.is_inflected_word(value)


def _is_password_in_sentence(value: bytes) -> bool:
    return values.is_unusual_password(value) or values.is_rare_word(value)


def _is_password_in_url(value: bytes) -> bool:
    """Accept a password, but not a port and a path, as in `host:8080/@me`."""
    port, slash, _ = value.partition(b"/")
    return values.is_password(value) and not (slash and port.isdigit())


def _name_and_value_patterns(name: str) -> list[str]:
    """Build patterns for a setting whose name and value are in separate fields."""
    named = rf"""\b(?i:name|key|ParameterKey)["']?[ \t]*[:=][ \t]*["']?{name}["']?"""
    return [
        rf"""{named},?{GAP}["']?(?i:value|ParameterValue)["']?[ \t]*[:=][ \t]*{VALUE}""",
        rf"""(?:- |\{{ ?"?)value"?: {VALUE},?{GAP}"?{named}""",
        rf"""<\w[^<>\n]*{named}[^<>\n]*>([^<>\r\n]+)</""",
        rf"""{name}["']?: ?\{{{GAP}["']?(?:value|default(?:Value)?)["']?: ?{QUOTED}""",
        rf"<(?:name|key)>{name}</\w+>{GAP}<(?:value|string)>([^<\r\n]+)</",
        rf"<{name}(?: [^<>\n]*)?>(?:<!\[CDATA\[)?([^<\r\n]+?)(?:\]\]>)?</",
        rf"""\bvariable "{name}" \{{[^{{}}]*?\bdefault *= *{QUOTED}""",
        rf"(?:\bENV|\bSetEnv|#define|\bfastcgi_param) +{name}[ \t]+{VALUE}",
        rf"\$\{{{name}:[-=]?([^\s{{}}?][^\s{{}}]*)\}}",
    ]


RULES = (
    Rule(r"""://[^\s:/"'<>\[]*:([^\s/"'<>`]+)@[\w\[$]""", _is_password_in_url, _URL_RULE),
    Rule(r"""://[\w.%+-]*:([^\s"'<>`@]+)@[\w\[$]""", _is_password_in_url, _URL_RULE),
    Rule(r"""\w:([^\s"'`:]+)@(?:tcp|unix)\(""", name=_URL_RULE),
    Rule(r"""(?:jdbc:oracle:\w+:|\b(?i:conn(?:ect)?) )\w+/([^\s"'`]+)@""", name=_URL_RULE),
    # .netrc and .pgpass
    Rule(rf"\bmachine \S+{GAP}login \S+{GAP}password {VALUE}"),
    Rule(rf"\b(?:machine|login) \S+(?:{NEXT_LINE}|[ \t]+)password[ \t]+{VALUE}", _is_setting_value),
    Rule(rf"{LINE_START}[\w.*-]+:(?:[56]\d\d\d|\*):[A-Za-z_*][\w*-]*:[A-Za-z_*][\w.-]*:{BARE}"),
    Rule(rf"{LINE_START}(?:{_DIRECTIVES})[ \t]+{VALUE}", _is_setting_value),
    Rule(
        rf"{LINE_START}[\w.-]*(?:(?i:password|passwd)|\w{PASSWORD_NAME})[ \t]+{QUOTED};?{LINE_END}"
    ),
    Rule(
        rf"{LINE_START}[\w.-]*(?i:password|passwd)[ \t]+([^\s\"'`;]+);?{LINE_END}",
        _is_setting_value,
    ),
    Rule(rf"\w/[\w-]+ password {BARE}{LINE_END}", _is_setting_value),  # Debian's debconf
    # Routers, HAProxy and Redis's access lists.
    Rule(
        rf"{LINE_START}(?:enable|user(?:name)? \S+(?: privilege \d+)?) "
        rf"(?:secret|(?:insecure-)?password)(?: \d)? {BARE}{LINE_END}",
        _is_setting_value,
    ),
    Rule(rf"(?:SETUSER|setuser|\buser) \S+ on >{BARE}"),
    Rule(
        rf"(?:^{MARGIN}|\d> |redis-cli )AUTH (?:\w+ )?{BARE}{LINE_END}", values.is_unusual_password
    ),
    Rule(rf"{LINE_START}(?:stats auth|auth_basic|\[[\w-]+\.[\w.-]+\](?::\d+)?) [\w.@-]+:{BARE}"),
    Rule(r"\{(?:PLAIN|noop)\}([^\s\"':]+)|<keyMaterial>([^<]+)</"),
    Rule(
        rf"(?i)\| \**pass(?:word|phrase)\** +\| `?{BARE}`? +\|{LINE_END}", _is_password_in_sentence
    ),
    Rule(rf"\b(?:PSK|EAP|XAUTH) {QUOTED}"),
    Rule(r"""_AUTH[=:] ?["']?\w+[/:]([^\s"'`/]+)"""),
    Rule(rf"{PASSWORD_NAME}: [|>]-?{NEXT_LINE}{BARE}{LINE_END}"),
    *(Rule(pattern) for pattern in _name_and_value_patterns(_NAME)),
    *(
        Rule(pattern, values.is_token, TOKEN)
        for pattern in _name_and_value_patterns(rf"\w*{_TOKEN_NAME}")
    ),
    Rule(rf"temporary password is generated for \S+: {BARE}"),
    # "The password is X", "log in with password X" and "credentials: admin / X".
    Rule(rf"{_IN_SENTENCE}(?:{QUOTED}|`([^`\s]+)`)", _is_setting_value),
    Rule(
        rf"(?:{_IN_SENTENCE}|\b[Pp]assword )(?:\*\*([^*\s]+)\*\*|`([^`\s]+)`|{VALUE})",
        values.is_unusual_password,
    ),
    Rule(
        rf"(?:{_IN_SENTENCE}|\b(?:with|and) password )(\w+)(?:[.,]|{LINE_END})", values.is_rare_word
    ),
    Rule(rf"{_LOGIN}[\w.@-]+`?(?:/ ?| [/:] |:)`?{BARE}", _is_password_in_sentence),
    # After any other word, a colon and a space start a message, as in "login failed: TypeError".
    Rule(rf"{_LOGIN}{ACCOUNT}`? ?[/:] ?`?{BARE}", _is_password_in_sentence),
)
