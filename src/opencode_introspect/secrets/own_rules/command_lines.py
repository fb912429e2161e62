"""Rules for passwords that a program is given as an option, as an argument or on its input."""

import re

from opencode_introspect.secrets.own_rules import values
from opencode_introspect.secrets.own_rules.syntax import (
    BARE,
    GAP,
    MARGIN,
    PASSWORD_NAME,
    QUOTED,
    STRING,
    VALUE,
    Rule,
)
from opencode_introspect.secrets.own_rules.tokens import TOKEN

#: The programs that take a password after each short option.
_PROGRAMS_BY_OPTION = {
    "-p": r"""mongo(?:sh|dump|restore|export|import|stat|top)? cqlsh cypher-shell couchbase-cli
        (?:docker|podman|buildah|skopeo|nerdctl|oras|crane|registry|az|acr|oc|cf|fly|argocd)[ ]login
        beeline pihole twine useradd usermod ncftp(?:get|put)? evil-winrm psexec(?:64)? rdesktop
        rabbitmqadmin hydra nxc netexec crackmapexec mcrcon supabase poetry[ ]publish""",
    "-P": r"sqlcmd osql isql bcp tsql mssql-cli ipmitool mosquitto_(?:pub|sub|rr) zip unzip",
    "-a": r"(?:redis|valkey|keydb)-(?:cli|benchmark)",
    "-w": r"ldap[a-z]+ add-(?:generic|internet)-password",
    "-k": r"openssl[ ](?:enc|aes\S*|des3) set-key-partition-list",
    "-[NP]": r"ssh-keygen",
    "-[pP]": r"security[ ](?:import|(?:create|unlock)-keychain)",
    "-s": r"slappasswd",
    "-[AX]": r"snmp(?:walk|get|set|bulkwalk)",
    "/p": r"signtool",
}
#: These take it with no space between, as in `-psecret`.
_PROGRAMS_BY_JOINED_OPTION = {
    "-p": r"mysql\w* mariadb[\w-]* mycli 7z[az]? rar unrar",
    "-hp": r"rar",
    "-P": r"sqlcmd osql bcp",
    "/(?:p|pass|rp):": r"w?xfreerdp3? cmdkey schtasks sqlpackage",
}
# A help text has more than one space after an option.
_SPACE = rf"(?: \\+\r?\n{MARGIN}| )"
# A command may also be a list of strings, as in `["sshpass", "-p", "x"]`.
_START, _BEFORE_VALUE = r"""[\s"']""", rf"""(?:{_SPACE}|=|["'],{GAP})"""
# Further arguments of the same command, as few as possible.
_ARGUMENTS = rf"""(?:[^\n|&;`]|;["']|\\\r?\n{MARGIN})*?"""
_WORD = rf"""(?:{STRING}|[^\s"'|&;-][^\s"'|&;]*)"""
_FLAGS = r"(?: -[\w-]+)*"
#: For each of these programs, what comes between its name and the password.
_TEXT_BEFORE_PASSWORD = {
    "sshpass": r"(?: -v)? -p ?",
    "htpasswd": rf"{_FLAGS} -\w*(?:nB?b|bB?n)\w*{_FLAGS} {_WORD} ",
    "htpasswd mosquitto_passwd": rf"{_FLAGS} -[a-mo-zB]*b[a-mo-zB]*{_FLAGS} {_WORD} {_WORD} ",
    "rabbitmqctl": rf" (?:add_user|change_password|authenticate_user) {_WORD} ",
    "net": r" user [\w.-]+ ",
    "net[ ]use": rf"{_ARGUMENTS} /(?i:user):\S+ ",
    "wpa_passphrase": rf" {_WORD} ",
    "nmcli mysqladmin": rf"{_ARGUMENTS} (?:password|\S*\.psk) ",
    "poetry composer": rf" config{_FLAGS} http-basic\.\S+ {_WORD} ",
    "networksetup": rf" -setairportnetwork \S+ {_WORD} ",
    "netsh": rf" wlan {_ARGUMENTS}key=",
    "db2": r" connect to \S+ user \S+ using ",
    "pdftk": rf"{_ARGUMENTS}_pw ",
    "mc": r" alias set \S+ \S+ \S+ ",
    "openssl": r" passwd(?: -(?:[156]|apr1|salt \S+))* ",
    "mkpasswd": r"(?: -m \S+)? ",
    "caddy": " hash-password (?:--plaintext|-p) ",
    "rclone": " obscure ",
    "ConvertTo-SecureString": r"(?: -(?:AsPlainText|Force|String))* ",
}
_USER = r"""["']?[\w.@\\/$-]+"""
#: These take the user and the password in one word, with this between the option and the password.
_USER_PASSWORD_PAIRS = {
    "curl https? xh etcdctl ab": rf" (?:-[a-zA-Z]*[uUaA] ?|--(?:proxy-)?user[ =]){_USER}:",
    "lftp": rf" -u {_USER},",
    "smbclient rpcclient smbget winexe": rf" (?:-U ?|--user=){_USER}%",
    "sqlplus sqlldr expdp impdp rman": r" (?:userid=)?\w+/",
}
_READS_PASSWORD = (
    r"sudo[^\n|]* -\w*S|[^\n|]*--(?:password-stdin|passphrase-fd|stdin)\b"
    r"|(?:sudo )?(?:(?:smb)?passwd|kinit|cryptsetup|su)\b|ConvertTo-SecureString"
    rf"|[^\n|]*(?:secret|env) (?:add|create|put|set) \S*{PASSWORD_NAME}"
)
_PRINT = r"""\b(?:echo(?: -[ne])?|printf(?: ["']%s\s*["'])?) """
_SET = (
    r"\b(?:config(?:ure)?|CONFIG|set(?:env|x)?|SET|secrets?|variables?|env|vars?)"
    r"(?:[ :](?:set|SET|put|add|create)| --?[\w-]+)*"
)
_TOKEN_NAME = r"(?i:token|secret|(?:access|api|auth|secret)[_-]?key)"
_OWNER = r"(?:access|api|auth|bearer|client|join|refresh|registration|secret)"
_NOT_A_VALUE = re.compile(rb"-|/\w+:|[<>|&*]|[\d.]+(?::\d+)+(?:/\w+)?$|/[a-z]+$")


def _is_password_argument(value: bytes) -> bool:
    """Accept a password, but not another option, a redirection or a port mapping."""
    return values.is_password(value) and not _NOT_A_VALUE.match(value)


def _is_not_prose(value: bytes) -> bool:
    """Accept a password, but not a word of a sentence such as "the --password option"."""
    is_word = values.is_common_word(value) and not values.is_default_password(value)
    is_term = value.isalpha() and (value.isupper() or is_word)
    return _is_password_argument(value) and values.is_literal(value) and not is_term


def _is_password_after_user(value: bytes) -> bool:
    """Accept a password after `-u USER -p`, but not a port, a process id or a priority."""
    return _is_not_prose(value) and len(value) >= 6 and not value.isdigit() and b"/" not in value


def _command_pattern(programs: str) -> str:
    """Build a pattern for any of some programs, except at the end of a path or a longer name."""
    names = "|".join(re.split(r"\s+(?!\])", programs))
    return rf"(?:^-?|[^\w/.=-]|bin/)(?:{names})(?:\.exe)?"


def _with_option(programs: str, option: str) -> str:
    """Build a pattern for one of some programs, followed somewhere by an option."""
    return rf"{_command_pattern(programs)}(?:[ \"']{_ARGUMENTS})?{option}"


def _setting_pattern(name: str) -> str:
    """Build a pattern for a command that stores a named value, such as `aws configure set`."""
    return rf"""{_SET} ["']?[^\s"'=]*{name}["']?(?: --(?:body|value)| -b| <<<)? {VALUE}"""


RULES = (
    *(
        Rule(
            _with_option(programs, rf"{_START}{option}{_BEFORE_VALUE}{VALUE}"),
            _is_password_argument,
        )
        for option, programs in _PROGRAMS_BY_OPTION.items()
    ),
    *(
        Rule(_with_option(programs, rf"{_START}{option}{VALUE}"), _is_password_argument)
        for option, programs in _PROGRAMS_BY_JOINED_OPTION.items()
    ),
    *(
        Rule(f"{_command_pattern(programs)}{between}{VALUE}", _is_not_prose)
        for programs, between in _TEXT_BEFORE_PASSWORD.items()
    ),
    *(
        Rule(_with_option(programs, rf"{user}{VALUE}"), _is_password_argument)
        for programs, user in _USER_PASSWORD_PAIRS.items()
    ),
    # Any program, given a user and then -p. After MySQL's `-p ` comes a database, so the first
    # alternative matches that case, and captures nothing.
    Rule(
        rf"\b(?:mysql|mariadb){_ARGUMENTS} -[pP] ()"
        rf"| (?:-[uUl]|--user(?:name)?) {_WORD} -[pP] {VALUE}",
        _is_password_after_user,
    ),
    # `mysql -p X` takes X for a database, but people write it for a password all the same.
    Rule(
        _with_option(_PROGRAMS_BY_JOINED_OPTION["-p"], f" -p {VALUE}"), values.is_unusual_password
    ),
    Rule(
        rf"""(?:^|[\s"'])--?[\w.-]*(?:{PASSWORD_NAME}|requirepass){_SPACE}{VALUE}""", _is_not_prose
    ),
    Rule(
        rf"""["']--[\w-]*(?:{PASSWORD_NAME}|requirepass)["'],\s*{QUOTED}""", _is_password_argument
    ),
    Rule(rf" (?:re)?set-[\w-]*password {VALUE}", _is_not_prose),
    Rule(rf"""(?i:password):? ?["'][;\s]*{GAP}send (?:-- )?["']{BARE}"""),
    # Two lines, as for a new password and its repeat.
    Rule(rf"""{_PRINT}["']([^\s"']+)\r?\n[^\s"']+\s*["'] ?\| ?(?:{_READS_PASSWORD})"""),
    Rule(rf"""{_PRINT}["'][^\s"']+\r?\n([^\s"']+)\s*["'] ?\| ?(?:{_READS_PASSWORD})"""),
    Rule(rf"""["']sshpass["'], ?["']-p["'], ?{QUOTED}""", _is_password_argument),
    Rule(rf"\s--(?:{_OWNER}-)?{_TOKEN_NAME}{_SPACE}{VALUE}", values.is_unusual_password, TOKEN),
    Rule(rf"""\s--?[\w-]*(?:pass(?:in|out)?|password)[ =]["']?pass:{VALUE}"""),
    Rule(rf"\s--(?:[a-z]+-)?(?:creds|credentials|basic-auth|auth)[ =]{_USER}:{BARE}"),
    Rule(rf"{_PRINT}{VALUE} ?\| ?(?:{_READS_PASSWORD})"),
    Rule(rf"""{_PRINT}["']?[\w.-]+:([^"'\r\n|]+?)["']? ?\| ?(?:sudo )?(?:chpasswd|base64)"""),
    Rule(rf"""chpasswd ?<<< ?["']?[\w.-]+:{BARE}"""),
    Rule(rf"(?:sudo -S|--password-stdin|read [^\n<]*{PASSWORD_NAME}){_ARGUMENTS}<<< ?{VALUE}"),
    Rule(
        _setting_pattern(rf"(?:{PASSWORD_NAME}|requirepass|(?i:secret(?:_access)?_key))"),
        _is_not_prose,
    ),
    Rule(_setting_pattern(_TOKEN_NAME), values.is_unusual_password, TOKEN),
    Rule(rf"""--name ["']?\S*{PASSWORD_NAME}["']? {_ARGUMENTS}-(?:value|string) {VALUE}"""),
)
