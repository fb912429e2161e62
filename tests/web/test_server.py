"""`ocin serve` as a program: who gets in, and what bad input is told."""

import html
import http.client
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from opencode_introspect import History
from support.home import OCIN


def get(address, method="GET", **headers):
    url = urlsplit(address)
    with closing(http.client.HTTPConnection(url.netloc)) as connection:
        connection.request(method, f"{url.path}?{url.query}", headers=headers)
        response = connection.getresponse()
        response.text = html.unescape(response.read().decode())
    return response


def test_only_the_printed_address_gets_in(demo):
    origin, token = demo.rstrip("/").rsplit("/", 1)
    assert "Fix the discount test" in get(demo).text
    assert get(demo.rstrip("/")).headers["Location"] == f"/{token}/"
    for path in (
        "/",
        "/search?q=a",
        f"/{token[:-1]}/",
        f"/{token}x/",
        "/%ff/",
        "/static/viewer.js",
    ):
        refused = get(origin + path)
        assert (refused.status, token in refused.text) == (403, False)
        assert "address that `ocin serve` printed" in refused.text


def test_a_page_under_another_name_is_refused_even_with_the_token(demo):
    for host in ("example.invalid", "localhost.invalid", "127.0.0.1.invalid:80", ""):
        assert get(demo, Host=host).status == 403
    assert get(demo, Host="localhost:9000").status == 200  # As through an SSH tunnel.


def test_it_only_reads_and_pages_may_load_nothing_from_elsewhere(demo):
    assert get(demo, "POST").status == 405
    headers = get(demo).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert (headers["Referrer-Policy"], headers["Cache-Control"]) == ("no-referrer", "no-store")


def test_bad_addresses_get_a_clear_message(demo):
    for path, status, said in (
        ("session/nonsense", 404, "No session is named 'nonsense'"),
        ("session/ses", 400, "is ambiguous"),
        ("session/latest?at=nowhere", 404, "has no message or part 'nowhere'"),
        ("session/latest?start=-1", 400, "cannot be '-1'"),
        ("session/%00%ff", 404, "No session is named"),
        ("?since=whenever", 400, "'whenever' is not a time"),
        ("?limit=" + "9" * 5000, 400, "Give a count"),
        ("search?q=(&mode=regex", 400, "regular expression"),
        ("search?q=a&mode=fuzzy", 400, "no search mode 'fuzzy'"),
        ("usage?by=decade", 400, "no period 'decade'"),
        ("export/latest?format=pdf", 400, "pdf"),
        ("static/app.py", 404, "no page at this address"),
        ("elsewhere", 404, "no page at this address"),
    ):
        answer = get(demo + path)
        assert (answer.status, said in answer.text) == (status, True), (path, answer.text)
        assert not re.search(r" --\w|ocin (list|search|show)", answer.text), path


def test_a_busy_port_is_named(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"Port {port} is in use" in home.run("--demo", "serve", "--port", port, status=2).stderr
        )
    assert "not a port" in home.run("serve", "--port", "70000", status=2).stderr


def test_a_source_that_is_no_history_is_named_and_nothing_starts(home):
    assert "nowhere" in home.run("serve", "--source", "nowhere", "--port", "0", status=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script and SIGINT")
def test_it_opens_a_browser_without_showing_the_token_and_stops_at_ctrl_c(home):
    opener, opened = home.path / "browser", home.path / "opened"
    opener.write_text(f'#!/bin/sh\nprintf %s "$1" > {opened}.new; mv {opened}.new {opened}\n')
    opener.chmod(0o700)
    command, env = [OCIN, "--demo", "serve", "--port", "0"], home.env | {"BROWSER": str(opener)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            path = urlsplit(server.stdout.readline().strip()).path
            for _ in range(600):
                if opened.exists():
                    break
                time.sleep(0.05)
            ticket = opened.read_text()
            assert path.strip("/") not in ticket
            assert get(ticket).headers["Location"] == path
            assert get(ticket).status == 403
            sockets = psutil.Process(server.pid).net_connections()
            assert {held.laddr.ip for held in sockets} == {"127.0.0.1"}
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0


def test_every_page_of_every_recorded_store_renders_and_changes_nothing(recorded, serve):
    before, address = recorded.checksums(), serve()
    for path in ("", "?look=1", "search?q=the", "usage", "usage/sessions", "files", "health"):
        assert get(address + path).status == 200, path
    for session_id in recorded.sessions():
        assert get(f"{address}insights/{session_id}").status == 200
        shown = get(f"{address}messages/{session_id}?count=1000").text
        with History.open() as history:
            expected = [message.id for message in history.show(session_id).messages]
        assert re.findall(r'<article id="([^"]+)"', shown)[: len(expected)] == expected
    assert recorded.checksums() == before


def test_a_corrupt_database_still_has_a_health_page(home, serve):
    home.with_empty_database().database.write_bytes(b"not a database" * 1000)
    answer = get(serve() + "health")
    assert (answer.status, "corrupt" in answer.text) == (200, True)
