"""Distinguish a secret from a name, a placeholder, a message or an expression."""

import re

from opencode_introspect.secrets.own_rules.common_words import COMMON_WORDS

_PIECE = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_UNLIKE_WORDS = re.compile(rb"[0-9][A-Za-z]|[b-df-hj-np-tv-xz]{6}")
_HEX = re.compile(rb"[0-9a-fA-F-]{16,}")
_PLACEHOLDER = re.compile(
    rb"\\*\$(?:[{(]|[A-Z_][A-Z_0-9]*(?:$|/)|[A-Za-z_]+(?:$|->|[.\[:/])|\d$|env:)"
    rb"|[<{\[(].*[>}\])]$|<[\w -]+$"
    rb"|.*(?:\$\{|\{\{)|#\{|%\(|%[sv](?:$|\W)|%\w+%$|\[redacted|[xX\W_]+$|\xe2\x80[\xa2\xa6]"
    rb"|(?:~|\.\.?)/|/[a-z]+/|/[a-z/-]+$|/Users/|[A-Z]:[\\\r\t]|\w+://|(?:ENC|arn|env|file|vault)[(:\[]"
    rb"|(?i:your|(?:true|false|null|none|nil|undefined|string|required|optional|redacted|example"
    rb"|yes|off|placeholder|hidden|masked|empty|token)$)"
)
_EXPRESSION = re.compile(
    rb"[&*!@]?[A-Za-z_][\w.]*(?:\(.*[),(]|\[.*\]|<.*>|[(\[<]|\([\w(\[\]]+|[(\[<][A-Za-z_.]+|(?:::|->).*)$"
    rb"|[&*!]?[A-Za-z_]\w*(?:[?!]?\.[A-Za-z_]\w*)+(?:!?$|[(\[/])|[(\[{]"
    rb"|.{,80}\.[a-z][A-Za-z]+\(|(?:null|true|false)[,;]"
)
_WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TYPICAL = re.compile(rb"[A-Z][a-z]{3,}[A-Za-z]*\d{2,}|(?=.*\d)\w+[!@#$%&*][\w!@#$%&*]*")
_LIKE_ENGLISH = re.compile(rb"(?:[ai]ble|al|ed|[ae]nt|ing|ion|ive|ly|ory|ous|s|text)$|pass|[_-]")
# A value that is made of these alone names a password, as `new-password` and `DB_PASS` do.
_NAMING_WORDS = frozenset(
    b"""a admin api app auth change client confirm current database db email forgot hash hashed here
    id input key login my mysql name new old pass passphrase passwd password passwords passwort pw
    pwd redis reset root secret smtp some string text
    the token update user username value""".split()
)
# Several words with one of these among them are a message or a description.
_MESSAGE_WORDS = frozenset(
    b"""cannot characters confirm enter error failed incorrect invalid least match missing must
    optional passed please required should string tests used wrong your""".split()
)
# These appear in sentences, but also in a quoted passphrase such as "my secret pass".
_SENTENCE_WORDS = frozenset(
    b"""and are be de for from if not of or passphrase password passwords passwort secret that the
    to when will with""".split()
)
# Words that many accounts come with as their password.
_DEFAULT_PASSWORDS = frozenset(
    b"""admin changeit changeme guest letmein minioadmin postgres qwerty raspberry root secret toor
    ubuntu vagrant""".split()
)
_MIN_PASSWORD_LENGTH = 3
_MIN_KEY_LENGTH = 12
_MIN_TOKEN_LENGTH = 16
_MAX_WORDS = 8
# Random text changes between capitals, small letters and digits sooner than words do.
_RANDOM_PIECE_LENGTH = 3.2
_MAX_WORD_LENGTH = 20


def is_literal(value: bytes) -> bool:
    """Tell whether a text is a value, and not a placeholder or an expression."""
    return not (_PLACEHOLDER.match(value) or is_expression(value))


def is_expression(value: bytes) -> bool:
    return bool(_EXPRESSION.match(value))


def is_password(value: bytes) -> bool:
    """Tell whether a value could be a password, given that it is where one belongs."""
    if len(value) < _MIN_PASSWORD_LENGTH or _PLACEHOLDER.match(value):
        return False
    if b" " in value:
        return _is_passphrase(value)
    is_identifier = re.fullmatch(rb"[#.:@]?[A-Za-z_.-]+[:?]?", value)
    is_name = is_identifier and _NAMING_WORDS.issuperset(words(value))
    return not is_name or is_default_password(value)


def _is_passphrase(value: bytes) -> bool:
    """Tell whether several words are a password, and not a message or the label of a field."""
    if re.fullmatch(rb"--?[a-z-]+ \$\S+", value):  # An option with a variable, as in `-p $PASS`.
        return False
    is_fragment = value != value.strip() or value.endswith((b":", b"?", b"."))
    is_message = value.count(b" ") >= _MAX_WORDS or not _MESSAGE_WORDS.isdisjoint(words(value))
    starts_like_a_label = value[:1].isupper() or value.startswith((b"a ", b"the ", b"passw"))
    is_label = starts_like_a_label and is_sentence(value) and not is_mixed(value)
    return not (is_fragment or is_message or is_label)


def is_default_password(value: bytes) -> bool:
    return value in _DEFAULT_PASSWORDS


def is_sentence(value: bytes) -> bool:
    return b" " in value and not _SENTENCE_WORDS.isdisjoint(words(value))


def is_unusual_password(value: bytes) -> bool:
    """Tell whether a value is a password even where a word or a number could be meant."""
    has_symbol = re.search(rb"\w[!@#$%^&*]+\w|\w[!@#$%^&]$", value)
    is_unusual = is_mixed(value) or has_symbol or is_random(value)
    return len(value) >= 6 and bool(is_unusual) and is_password(value) and is_literal(value)


def is_typical_password(value: bytes) -> bool:
    """Tell whether a value is a word or two with a number, and a capital or a symbol."""
    return 8 <= len(value) <= 40 and bool(_TYPICAL.fullmatch(value)) and is_password(value)


def is_token(value: bytes) -> bool:
    """Tell whether a value could be a token, given that it is where one belongs."""
    is_long_mix = len(value) >= _MIN_TOKEN_LENGTH and is_mixed(value)
    return b" " not in value and is_literal(value) and (is_long_mix or is_random(value))


def is_opaque(value: bytes) -> bool:
    """Tell whether a value is random, and does not look like a hash, an id or a path."""
    has_both_cases = value not in (value.lower(), value.upper())
    is_one_word = re.fullmatch(rb"[\w+=.-]{20,}", value)
    return bool(is_one_word) and has_both_cases and is_mixed(value) and is_random(value)


def is_common_word(value: bytes) -> bool:
    return value.lower() in COMMON_WORDS


def is_inflected_word(value: bytes) -> bool:
    """Tell whether a value is a word with an English ending, such as "generated"."""
    return value.isalpha() and len(value) < 12 and value.endswith((b"ed", b"ing", b"ion", b"ly"))


def is_rare_word(value: bytes) -> bool:
    """Tell whether a word is too long and unusual to be part of a sentence or of code."""
    if len(value) < 8 or is_common_word(value) or _LIKE_ENGLISH.search(value):
        return False
    return is_password(value) and is_literal(value)


def has_naming_word(value: bytes) -> bool:
    return not _NAMING_WORDS.isdisjoint(words(value))


def words(value: bytes) -> list[bytes]:
    """Split a text, or a name such as `dbPassword`, into lower-case words."""
    return [word.lower() for word in _WORD.findall(value[:200])]


def is_random(value: bytes) -> bool:
    """Tell whether a value looks generated, and not made of words."""
    lengths = [len(piece) for piece in _PIECE.findall(value[:200])]
    if sum(lengths) < _MIN_KEY_LENGTH:
        return False
    if value.isalnum() and len(value) >= _MAX_WORD_LENGTH and _UNLIKE_WORDS.search(value):
        return True
    changes_often = sum(lengths) < _RANDOM_PIECE_LENGTH * len(lengths)
    return changes_often or max(lengths) >= _MAX_WORD_LENGTH or bool(_HEX.fullmatch(value))


def is_mixed(value: bytes) -> bool:
    """Tell whether a value has both letters and digits."""
    return bool(re.search(rb"[0-9]", value) and re.search(rb"[A-Za-z]", value))
