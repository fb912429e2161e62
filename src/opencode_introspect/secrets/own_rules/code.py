"""Rules for passwords in SQL statements and in the arguments of function calls."""

from opencode_introspect.secrets.own_rules import values
from opencode_introspect.secrets.own_rules.syntax import (
    ACCOUNT,
    GAP,
    PASSWORD_NAME,
    QUOTED,
    STRING,
    VALUE,
    Rule,
)
from opencode_introspect.secrets.own_rules.tokens import TOKEN

#: The functions that take a password, by the number of arguments before it.
_FUNCTIONS_BY_POSITION = {
    0: r"""(?i:pass(?:word|wd|phrase)) hashpw \.auth password_(?:hash|verify) generate_password_hash
        \bb?crypt (?:bcrypt\w*|argon2)\.(?:hash|compare)\w* Hash::make
        (?i:passwordencoder)\(?\)?\.encode""",
    1: r"""(?i:log_?in|sign_?in|authenticate|basic_?auth|digest_?auth) \bauth\s?=\s? \.auth
        Credentials? Credentials\.basic PasswordAuthentication(?:Token)? UserPassword
        username_pw_set changeUserPassword WiFi\.begin wlan\.connect AuthenticateAsync""",
    2: r"""getConnection \bPDO \bmysqli mysqli?_p?connect \bSequelize PlainAuth ftp_login \bFTP
        ldap_bind create_(?:super)?user (?:MySQLdb|pymysql)\.connect DBI->connect""",
}
_ARGUMENT = rf"""(?:{STRING}|[^,()"'\n])+,{GAP}"""
_LITERAL = rf"(?:[bru@]|\[\]byte\()?{QUOTED}"
_PASSWORD_KEY = rf"""["'][^"'\s/]*(?:{PASSWORD_NAME}|[\w.](?i:secret)|SECRET_KEY)["'\]]*["']"""
_TOKEN_KEY = r"""["'][\w.-]*(?i:token|(?:api|access|auth)[_-]?key|_salt)["']"""
_LOGS_IN = r"(?i:auth|bind|client|connect|credential|log_?[io]n|password|register|sign_?(?:in|up))"
_ENDS_WITH_PASSWORD = r"(?i:log_?in|sign_?in|authenticate|password)"
_OR_ELSE = r"(?:unwrap_or(?:_else)?|orElse|getOrElse|default)"
_TYPES_INTO = r"(?:fill|type|send_?[kK]eys|setValue)"


def _is_password_argument(value: bytes) -> bool:
    """Accept a password, but not the next name in a list of fields."""
    return values.is_password(value) and not values.is_common_word(value)


def _call_pattern(functions: str, position: int) -> str:
    """Build a pattern for a call of some functions with a string at one position."""
    # If another string follows the first argument, the first one names an account or a service.
    ending = "" if position else r"""(?:[).]|, ?[^\s"'])"""
    return rf"(?:{'|'.join(functions.split())})\({GAP}{_ARGUMENT * position}{_LITERAL}{ending}"


RULES = (
    Rule(rf"(?i)\bidentified (?:with \w+ )?by (?:password )?{QUOTED}"),
    Rule(rf"(?:IDENTIFIED BY|\b(?i:user \w+ identified by)) {VALUE}"),
    Rule(rf"(?:\bPASSWORD|\b(?i:(?:with|encrypted|login|(?:user|role) \S+) password)) E?{QUOTED}"),
    Rule(rf"(?i)\b(?:set password for \S+|pragma (?:re)?key) ?= ?{QUOTED}"),
    *(
        Rule(_call_pattern(names, position), _is_password_argument)
        for position, names in _FUNCTIONS_BY_POSITION.items()
    ),
    # In any call that logs in: the argument after an email address or a well-known account.
    Rule(
        rf"""{_LOGS_IN}\w*\({GAP}(?:{_ARGUMENT})*?["']{ACCOUNT}["'],{GAP}{QUOTED}""",
        _is_password_argument,
    ),
    Rule(rf"{_ENDS_WITH_PASSWORD}\((?:{_ARGUMENT})+{STRING}, ?{QUOTED}\)", _is_password_argument),
    Rule(rf"(?i:keystore|\bks)\.load\({_ARGUMENT}{QUOTED}", _is_password_argument),
    Rule(rf"\.connect\({_ARGUMENT}\d+, ?{STRING}, ?{QUOTED}", _is_password_argument),
    # A setting with its value or its default: define("DB_PASSWORD", "x"), env.PASSWORD || "x".
    Rule(rf"\w\( ?{_PASSWORD_KEY}, ?(?:default ?= ?)?{QUOTED} ?[),]", _is_password_argument),
    Rule(rf"\w\( ?{_TOKEN_KEY}, ?(?:default ?= ?)?{QUOTED}", values.is_token, TOKEN),
    Rule(
        rf"""(?:{PASSWORD_NAME}|SECRET)["']?[)\]]? (?:\|\||\?\?|\?:|or|\{{) {QUOTED}""",
        _is_password_argument,
    ),
    Rule(rf"""\bauth["']? ?[:=] ?[(\[]{_ARGUMENT}{QUOTED}[)\]]""", _is_password_argument),
    Rule(r"""\b(?:btoa|b64encode|auth:) ?\(?b?["'][\w.@-]+:([^\s"']+)["']"""),
    Rule(rf"""{PASSWORD_NAME}["']\)\.{_OR_ELSE}\((?:\|_?\| )?{QUOTED}""", _is_password_argument),
    Rule(rf"{PASSWORD_NAME}\] = useState\({QUOTED}"),
    # A browser test fills in a form.
    Rule(rf"(?i:password)[^()\n]*\)+\.{_TYPES_INTO}\({QUOTED}", _is_password_argument),
    Rule(rf"\.{_TYPES_INTO}\([^,\n]*(?i:password)[^,\n]*, {QUOTED}", _is_password_argument),
    Rule(rf"""fill_in \S*(?i:password)\S*, with: {QUOTED}""", _is_password_argument),
    # In any syntax: the first string after the word "password", if it looks like a typical one.
    Rule(rf"""(?i:passw(?:or)?d)\w*["']?[^"'\n]*{QUOTED}""", values.is_typical_password),
)
