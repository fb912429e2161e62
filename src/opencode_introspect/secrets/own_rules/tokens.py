"""Rules for keys and tokens, which are recognised by their prefix, or by a header or a file."""

from opencode_introspect.secrets.own_rules.syntax import GAP, QUOTED, Rule
from opencode_introspect.secrets.own_rules.values import is_literal, is_opaque, is_random, is_token

TOKEN = "token"

# A key may follow a percent escape with nothing between.
_WORD_BOUNDARY = r"(?:^|[^A-Za-z0-9]|%[0-9A-F][0-9A-F])"
_KEY_PATTERNS = {
    "anthropic-key": r"sk-ant-[a-z]+\d\d-[\w-]{8,}",
    "openai-key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
    "openrouter-key": r"sk-or-v1-\w{8,}",
    "ai-provider-key": r"(?:gsk_|xai-|pplx-|hf_|r8_|csk-|fw_)[A-Za-z0-9]{24,}",
    "google-key": r"AIza[\w-]{16,}|GOCSPX-[\w-]{12,}|ya29\.[\w.-]{20,}",
    "aws-key-id": r"A[KS]IA[A-Z0-9]{16}\b",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{12,}|github_pat_[A-Za-z0-9]{12}\w*",
    "gitlab-token": r"glpat-[\w-]{12,}(?:\.\w\w\.\w+)?",
    "slack-token": r"(?:xox[abeprs]|xapp)-\d+-[A-Za-z0-9-]{8,}",
    "stripe-key": r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{12,}",
    "vault-token": r"hv[sbr]\.[\w-]{24,}",
    "npm-token": r"npm_[A-Za-z0-9]{24,}",
    "pypi-token": r"pypi-Ag[\w-]{20,}",
    "sendgrid-key": r"SG\.[\w-]{22}\.[\w-]+",
    "mailchimp-key": r"[0-9a-f]{32}-us\d\d?\b",
    "telegram-token": r"(?:bot)?\d{8,10}:[\w-]{35}",
    "discord-token": r"[MNO][A-Za-z0-9]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    "jwt": r"eyJ[\w-]{8,}\.eyJ[\w-]+(?:\.[\w-]+)?",
}
_IS_API_LOGIN = r'"type": ?"(?:api|api[_-]?key|wellknown)"'

RULES = (
    *(Rule(f"{_WORD_BOUNDARY}({pattern})", bool, name) for name, pattern in _KEY_PATTERNS.items()),
    # Some SSH key types also start with `sk-`. They match an empty group, which masks nothing.
    Rule(_WORD_BOUNDARY + r"(?:sk-(?:ecdsa|ssh)-()|(sk-[\w-]{20,}))", is_random, "api-key"),
    Rule(r"(?i)\bbearer[ \t]+([\w.~+/-]{12,}=*)", is_token, "authorization"),
    Rule(
        r"""(?i)authorization["']?\]?[ \t]*(?:[:=,]|=>)[ \t]*["']?(?:basic|token|apikey) """
        r"([\w.~+/-]{8,}=*)",
        is_literal,
        "authorization",
    ),
    Rule(r"://([\w-]{20,})(?::x-oauth-basic|:)?@\w", is_random, TOKEN),
    Rule(r"[?&](?:key|sig|signature|X-Amz-Signature)=([\w%+-]{20,}=*)", is_random, TOKEN),
    # The files in which coding agents keep their logins use these plain names.
    Rule(rf'{_IS_API_LOGIN},{GAP}"key": ?{QUOTED}', is_literal, TOKEN),
    Rule(rf'"key": ?{QUOTED},{GAP}{_IS_API_LOGIN}', is_literal, TOKEN),
    Rule(rf"""["'](?:refresh|access)["']: ?{QUOTED}""", is_token, TOKEN),
    Rule(rf"""["']key["']: ?{QUOTED}""", is_opaque, TOKEN),
)
