"""What counts as a secret, and what is left alone."""

import base64
import hashlib
import json
import random
import re
import textwrap
import uuid
from pathlib import Path

import pytest

from opencode_introspect import History
from support.home import rounds
from support.keys import BASE62, leaks, planted

KINDS = list(planted())
SURROUNDINGS = (
    "{}",
    "Use {} for now.",
    "\ufeffКлюч 协议 \ud800\0\0\0\n{}\r\nNEXT=1",
    "00012| {}\n00013| next",
    "+{}\n-old",
    "\x1b[32m{}\x1b[0m",
)


def mask(value):
    masker = History.open().masker()
    return masker.mask(value), masker.count


@pytest.mark.parametrize("kind", KINDS)
def test_a_secret_is_masked_wherever_it_stands(kind):
    for seed in rounds(10):
        text, secret = planted(seed)[kind]
        for place in SURROUNDINGS:
            masked, count = mask(place.format(text))
            assert not leaks(secret, masked), (seed, masked)
            assert count == 1, (seed, masked)
            before, _, after = place.partition("{}")
            assert masked.startswith(before) and masked.endswith(after), (seed, masked)
            assert mask(masked) == (masked, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_secret_is_masked_inside_escaped_json(kind):
    text, secret = planted()[kind]
    assert not leaks(secret, mask(json.dumps({"output": f"first\n{text}\nlast"}))[0])


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
def test_a_secret_is_masked_inside_base64(encode):
    for kind, (text, _) in planted().items():
        encoded = encode(f"# Settings of the shop\n{text}\n".encode()).decode().strip()
        assert mask(f"File: {encoded} (end)")[0] == "File: [redacted encoded-secret] (end)", kind
        assert mask(json.dumps([encoded]))[0] == '["[redacted encoded-secret]"]', kind
    harmless = encode(b"Nothing here is secret, and so all of it stays. " * 3).decode()
    assert mask(harmless) == (harmless, 0)


def test_a_password_from_inside_base64_is_masked_where_it_stands_alone():
    encoded = base64.b64encode(b"# Settings of the shop\nDB_PASSWORD=kq7Vx2mPz9Lw\n").decode()
    masked, _ = mask([f"File: {encoded}", "I logged in with kq7Vx2mPz9Lw just now."])
    assert "kq7Vx2mPz9Lw" not in masked[1]
    assert masked[1].startswith("I logged in with [redacted ")


@pytest.mark.parametrize(
    "kind", ["anthropic", "openai project", "github", "slack", "google", "jwt"]
)
def test_a_key_that_was_cut_short_is_masked(kind):
    secret = planted()[kind].secret
    assert not leaks(secret, mask(f"Check {secret[:34]}...")[0])


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [f"{n:05}| {line}" for n, line in enumerate(lines)],
        lambda lines: [f"keys/deploy.pem:{n}:{line}" for n, line in enumerate(lines)],
        lambda lines: [f"+{line}" for line in lines],
        lambda lines: [*lines[:3], lines[3][:20], "", "...output truncated..."],
        lambda lines: ["...output truncated...", *lines[3:]],
        lambda lines: [*lines[:-2], lines[-2][:18] + "==", lines[-1]],
        lambda lines: [lines[0], "Proc-Type: 4,ENCRYPTED", "", *lines[1:]],
    ],
)
def test_a_private_key_is_masked_however_it_was_printed(change):
    text, secret = planted()["rsa key"]
    masked, count = mask("\n".join(change(text.split("\n"))))
    assert not leaks(secret, masked)
    assert count == 1


def test_a_key_is_masked_where_grep_coloured_a_piece_of_it():
    secret = planted()["linear"].secret
    coloured = f"\x1b[35m.env\x1b[m:\x1b[01;31m\x1b[K{secret[:7]}\x1b[m\x1b[K{secret[7:]} end"
    assert mask(coloured)[0] == "\x1b[35m.env\x1b[m:\x1b[01;31m\x1b[K[redacted linear-api-key] end"


def test_a_password_is_masked_where_another_text_repeats_it():
    text, secret = planted()["env password"]
    masked, count = mask([f"I will log in with {secret}.", text])
    assert masked == ["I will log in with [redacted password].", "DB_PASSWORD=[redacted password]"]
    assert count == 1


def test_a_value_is_known_by_its_key_and_a_key_may_be_secret_itself():
    keys = planted()
    given = {"headers": {"X-Api-Key": keys["json"].secret}, keys["github"].secret: [1, None]}
    assert mask(given)[0] == {
        "headers": {"X-Api-Key": "[redacted token]"},
        "[redacted github-token]": [1, None],
    }


def test_a_secret_is_masked_at_any_depth():
    secret = planted()["github"].secret
    masked, count = mask(json.loads("[" * 700 + f'"{secret}"' + "]" * 700))
    assert count == 1
    assert not leaks(secret, str(masked))


def test_hashes_and_ids_are_left_alone():
    for seed in rounds(200):
        rng = random.Random(seed)
        data, tail = rng.randbytes(20), "".join(rng.choices(BASE62, k=14))
        digests = [hashlib.new(name, data).hexdigest() for name in ("md5", "sha1", "sha256")]
        text = f"""commit {digests[1]}
            {digests[0]}  dist/app.tar.gz
            image: shop@sha256:{digests[2]}
            "integrity": "sha512-{"".join(rng.choices(BASE62 + "+/", k=86))}==",
            request_id={uuid.UUID(bytes=data[:16])} GIT_SHA={digests[1]}
            cache_key = "{digests[0]}"
            CACHE_KEY={digests[0]}
            ses_{digests[0][:12]}{tail} toolu_01{tail}{tail[:8]} call_{tail}{tail[:10]}"""
        assert mask(text) == (text, 0)


@pytest.mark.parametrize(
    "line",
    """password = request.form["password"]
    const token = await getAccessToken(user2);
    api_key = os.environ.get("OPENAI_API_KEY")
    apiKey: process.env.OPENAI_API_KEY,
    SECRET_KEY=os.environ["SECRET_KEY"]
    def login(user: str, password: str) -> Token:
    password: Base64String;
    DB_PASSWORD: SecretStr
    DB_PASSWORD: z.string().min(8)
    private_key: Ed25519PrivateKey,
    connect(password=password2, token=oauth2_token)
    self.token = tokens[0]
    DB_PASSWORD=${DB_PASSWORD}
    GITHUB_TOKEN=$GITHUB_TOKEN
    token: ${{ secrets.GITHUB_TOKEN }}
    API_KEY=your_api_key_here
    DB_PASSWORD=<password>
    PWD=/home/dev/code/shop OLDPWD=/tmp
    MAX_TOKENS=4096 SORT_KEY=created_at
    "max_tokens": 4096, "token_type": "Bearer"
    Authorization: Bearer $TOKEN
    The bearer authentication scheme
    postgres://user:${PASSWORD}@localhost:5432/shop
    https://example.com:8080/users/@me
    git@github.com:acme/shop.git
    pip install sk-learn-compatible-estimators
    class="task-list-item-checkbox-container-2"
    {"password": "Password", "secret": "is required"}
    if line.startswith("-----BEGIN PRIVATE KEY-----"): end = "-----END PRIVATE KEY-----"
    5 passed, 0 failed; pass: 100000""".split("\n"),
)
def test_ordinary_code_is_left_alone(line):
    assert mask(line) == (line, 0)


def test_the_standard_library_has_no_secrets():
    for module in (json, random, re, textwrap, uuid, hashlib):
        source = Path(module.__file__).read_text(encoding="utf-8")
        assert mask(source) == (source, 0)


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a1",
        "sk-",
        "PASSWORD=",
        "://a:",
        "curl ",
        "token='",
        "-----BEGIN PRIVATE KEY-----",
        "(",
    ],
)
def test_a_secret_is_found_after_megabytes_of_near_misses(unit):
    text, secret = planted()["github"]
    masked, _ = mask(f"DB_PASSWORD=f{unit * (2_000_000 // len(unit))}\n{text}")
    assert masked.endswith("\n[redacted github-token]")
    assert not leaks(secret, masked[-100:])
