"""Passwords are masked as people really write them, and what only looks like one is left."""

import json
import random
from pathlib import Path

import pytest

from opencode_introspect import Masker
from support.keys import BASE62

#: In each line § stands for a password, © for a key, and ¶ for a line break.
FORMS = Path(__file__).with_name("password_forms.txt").read_text(encoding="utf-8").splitlines()
PASSWORDS = ("mapleotter", "Cobalt7095", "Walrus!lantern16", "TMkApUSmQ1P0in", "pepper-meadow_46")
KEY = "".join(random.Random(1).choices(BASE62, k=40))
VIEWS = {
    "plain": lambda text: text,
    "json": lambda text: json.dumps({"command": text}),
    "diff": lambda text: "".join(f"+{line}\n" for line in text.split("\n")),
    "read": lambda text: "".join(f"{n}: {line}\n" for n, line in enumerate(text.split("\n"), 9)),
    "old read": lambda text: "".join(f"{n:05}| {s}\n" for n, s in enumerate(text.split("\n"), 9)),
}


def mask(text):
    return Masker().mask(text)


@pytest.mark.parametrize("view", VIEWS)
def test_a_password_is_masked_in_every_everyday_form(view):
    readable = []
    for form in FORMS:
        for secret in [KEY] if "©" in form else PASSWORDS:
            text = form.replace("¶", "\n").replace("§", secret).replace("©", secret)
            masked = mask(VIEWS[view](text))
            if secret[:5] in masked or secret[-5:] in masked or mask(masked) != masked:
                readable.append(masked)
    assert readable == []


@pytest.mark.parametrize(
    ("form", "password"),
    [
        ('{"password": "§", "user": "bob"}', "correct horse battery"),
        ('{"password": "§", "user": "bob"}', r"ab\"cd"),
        ('password = "§"', "my secret pass"),
        ('password = "§"', "secret"),
        ("password: §\nport: 5432", "supersecretpassword"),
        ("password: §\nport: 5432", "correct.horse"),
        ("machine shop.test login bob password §", "abc"),
        ("password: §\nport: 5432", "ab&tail"),
        ("password: §\nport: 5432", "correct horse battery"),
        ("postgres://u:§@host/shop", "a/b"),
        ("postgres://u:§@host/shop", "p@ss#1"),
        ("Server=db;Password=§;User Id=sa", "Pa$$w0rd"),
        ("https://shop.test/login?password=§&next=home", "hunter2"),
        ("mysql -u root -p§; ls", "hunter2"),
        ("(sshpass -p § ssh pi)", "raspberry"),
        ("CREATE USER app PASSWORD '§';", "it''s"),
        ("POSTGRES_PASSWORD=§", "postgres"),
        ("curl -d 'user=ann&password=§' shop.test", "tulipField3"),
        ("[client]\npassword=§\n", "myBlueKettle"),
    ],
)
def test_the_whole_password_is_masked_and_nothing_else(form, password):
    masked = mask(form.replace("§", password)).replace("url-password", "password")
    assert masked == form.replace("§", "[redacted password]")


def test_a_tools_arguments_are_known_by_their_names():
    given = {"env": [{"name": "DB_PASSWORD", "value": "mapleotter"}], "key": KEY, "access": "read"}
    assert mask(given) == {
        "env": [{"name": "DB_PASSWORD", "value": "[redacted password]"}],
        "key": "[redacted token]",
        "access": "read",
    }


def test_every_row_of_an_insert_is_masked():
    rows = "(1, now(), 'a, b', '§'),\n  (2, f(1, 2), 'c', '§')"
    statement = f"INSERT INTO users (id, made, name, password) VALUES\n  {rows};"
    filled = statement.replace("§", "first1", 1).replace("§", "second2")
    assert mask(filled) == statement.replace("§", "[redacted password]")


@pytest.mark.parametrize(
    "line",
    r"""mysql -u root -p shop
    mysql -u root -p"$MYSQL_PASSWORD" shop
    find /var/lib/mysql -print
    docker run --name mongo -p 27017:27017 mongo
    docker run -u app -p 127.0.0.1:80:80 shop
    psql -U app -p 5432 shop
    journalctl -u shop -p warning
    mkdir -p build && ssh -p 2222 host
    echo "$TOKEN" | docker login -u ci --password-stdin
    Use the --password option to log in.
    -p, --password    basic auth password
    usage: login [--password PASSWORD]
    The password is incorrect.
    Your password is required to continue.
    password: the user's password
    "password": "Enter your password",
    forgotPassword: "Forgot it?",
    RESET_PASSWORD: "/reset-password",
    autocomplete="current-password" type="password" name="password"
    password: hashedPassword,
    password = user_input
    password = settings.password
    password: password of the account
    "password": "Mot de passe",
    password: string;
    password = config['password']
    connect(user=user, password=secret)
    fields = ("username", "password", "email")
    readFile('/etc/passwd', 'utf8')
    pass "all checks done"
    Total: 2  Pass: 1  Fail: 1
    --- PASS: TestParseV2 (0.00s)
    --- PASS: TestLogin/user_with_2_roles (0.01s)
    PASS: test_user_login_2
    login failed: AxiosError
    It redirects to /login or /i/flow/login
    PASSWORD="-p $DB_PASSWORD"
    deploy ALL=(ALL) NOPASSWD: /usr/bin/systemctl
    arn:aws:secretsmanager:us-west-2:123456789012:secret:shop-a1b2c3
    new TextEncoder().encode('bundle bytes')
    {"key": "settings.editor.fontSize", "access": "public", "refresh": "always"}
    {"key": "550e8400-e29b-41d4-a716-446655440000"}
    http://localhost:5173/@vite/client
    [1] https://example.org/paper""".split("\n"),
)
def test_what_only_stands_near_a_password_is_left_alone(line):
    assert mask(line) == line


@pytest.mark.parametrize(
    "unit",
    [
        "mysql ",
        "mysql -p",
        " -u a -p ",
        "mysql -u a -P b ",
        "password: a ",
        "password=(",
        "password is ",
        'password"',
        "login(a,",
        "<password ",
        "echo a|",
        "insert into t (password) values ('",
        "\\",
        '\\"',
    ],
)
def test_a_password_is_found_after_a_megabyte_of_near_misses(unit):
    masked = mask(f"{unit * (1_000_000 // len(unit))};\n\nsshpass -p Cobalt7095 ssh pi")
    assert masked.endswith("\nsshpass -p [redacted password] ssh pi")
