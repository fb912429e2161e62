"""`list`, `show` and `search` as a person uses them."""

import re
import subprocess

import pytest

from opencode_introspect import History
from opencode_introspect.render.terminal import clip, width_of
from support.home import OCIN
from support.systems import posix_only
from support.terminal import on_a_terminal
from support.writer import bash, tool

DAY = 86_400_000


def test_list_nests_subagents_and_its_ids_open_sessions(home):
    home.unpack("1.19.6")
    lines = on_a_terminal(home, "list", NO_COLOR="1").splitlines()[:-1]
    assert max(map(len, lines)) <= 80 and "\x1b" not in "".join(lines)
    parent = next(n for n, line in enumerate(lines) if "Audit walnut" in line)
    assert "└ Find discount" in lines[parent + 1]
    assert home.json("show", lines[parent].split()[0])["session"]["id"] == home.scenario("subagent")


@posix_only
def test_filters_mean_the_same_to_list_and_search(home, writer):
    (home.path / "shop/.git").mkdir(parents=True)
    (home.path / "shop/src").mkdir()
    writer.now = 1_796_083_200_000  # 2026-12-01
    shop = writer.session(directory=f"{home.path}/shop/lib")
    writer.prompt(shop, "needle")
    writer.now += 2 * DAY
    sibling = writer.session(directory=f"{home.path}/shop-old", slug="brave-owl")
    writer.prompt(sibling, "needle")
    writer.reply(sibling, "Planned.", agent="plan", modelID="Other-Model")
    writer.now += 2 * DAY
    windows = writer.session(directory="C:\\Users\\Dev\\Ünï")
    writer.prompt(windows, "needle")

    for options, expected in {
        ("--project", "shop"): {shop},
        ("--project", "sho"): {shop, sibling},
        ("--project", "."): {shop},
        ("--project", "dev/ünï"): {windows},
        ("--since", "2026-12-02"): {sibling, windows},
        ("--until", "2026-12-03"): {shop, sibling},
        ("--since", "2026-12-03", "--until", "2026-12-03"): {sibling},
        ("--since", "90y"): {shop, sibling, windows},
        ("--model", "other-m"): {sibling},
        ("--agent", "plan"): {sibling},
        ("--session", "brave-owl"): {sibling},
        ("--session", "latest"): {windows},
        ("--project", "%"): set(),
    }.items():
        here = home.path / "shop/src"
        assert home.sessions(*options, cwd=here).keys() == expected, options
        assert {hit["session_id"] for hit in home.hits("needle", *options, cwd=here)} == expected
    assert home.json("--project", "sho", "show", "latest")["session"]["id"] == sibling
    assert home.sessions("--until", "2026-11-30", env={"TZ": "Pacific/Honolulu"}).keys() == {shop}


def test_short_ids_that_collide_are_printed_whole(home, writer):
    ids = {writer.session(id=f"ses_{n}_same_end") for n in range(2)}
    assert {session["short_id"] for session in home.json("list")} == ids
    error = home.run("show", "same_end", status=2).stderr
    assert "ambiguous" in error and all(id_ in error for id_ in ids)


@posix_only
def test_show_reads_as_a_story(home):
    home.unpack("1.19.6")
    session_id = home.scenario("fix_test")
    shown = home.run("show", session_id).stdout
    for expected in (
        "✗ bash python3 check.py  exit 1",
        "AssertionError: FAILED: got 110",
        "▸ edit src/pricing.py  +1 -1",
        "+    return cents * (100 - percent) // 100",
        "[x] Fix the discount",
    ):
        assert expected in shown
    assert re.search(r"Turn 1 .* \$0\.0\d", shown)
    assert shown.rstrip().endswith(f"cd /home/dev/code/shop && opencode --session {session_id}")
    assert "\x1b[1madded\x1b[0m" in on_a_terminal(home, "show", session_id)

    talk = home.run("show", session_id, "--conversation", "--last", "1").stdout
    assert "changelog entry" in talk and "discount test is failing" not in talk and "▸" not in talk
    long_one = home.scenario("long_output")
    assert "walnut-needle\n" not in home.run("show", long_one).stdout
    assert "row 2000 walnut-needle\n" in home.run("show", long_one, "--full").stdout
    for scenario, expected in {
        "revert": "reverted",
        "compaction": "Compaction",
        "provider_error": "Error: Your credit balance is too low.",
        "aborted": "Interrupted",
        "subagent": "subagent: ocin show ",
    }.items():
        assert expected in home.run("show", home.scenario(scenario)).stdout


@posix_only
def test_the_resume_command_for_another_database_names_it(home):
    shown = home.unpack("1.19.6").run("show", "--source", home.database).stdout
    assert f"&& OPENCODE_DB={home.database} opencode --session ses_" in shown


def test_no_resume_command_is_offered_for_a_session_that_opencode_lacks(home):
    home.unpack("2.2.5").run("sync")
    home.wipe_database()
    shown = home.run("show", "latest").stdout
    assert "opencode --session" not in shown and "ocin restore" in shown


def test_search_chooses_kinds_and_tools_and_each_handle_opens_its_place(home):
    home.unpack("1.19.6")
    session = ("--session", home.scenario("fix_test"))
    assert {hit["kind"] for hit in home.hits("DISCOUNT", *session)} == {
        "title",
        "prompt",
        "reply",
        "input",
        "output",
    }
    assert {hit["kind"] for hit in home.hits("the", "--in", "reasoning,tool-input")} == {
        "reasoning",
        "input",
    }
    assert {hit["tool"] for hit in home.hits("pricing", "--tool", "edit")} == {"edit"}
    assert home.hits("DISCOUNT", "--case-sensitive") == []
    assert "\x1b[1;31mwalnut-needle\x1b[0m" in on_a_terminal(home, "search", "walnut-needle")

    [hit] = home.hits("--regex", r"got \d+$", *session)
    around = home.run("show", hit["handle"]).stdout
    assert "▶ ✗ bash" in around and "changelog entry" not in around
    assert home.run("search", "no such text", "--json", status=1).stdout == "[]\n"


def test_a_ranked_search_puts_the_session_about_the_words_first(home, writer):
    about, passing, half = (writer.session(title) for title in ("Stale cache", "Logs", "Other"))
    writer.prompt(about, "Why is the cache stale?")
    writer.reply(passing, bash("cat log", "cache hit\n" * 50 + "stale lock"))
    writer.prompt(half, "cache cache cache")
    ranked = [hit["session_id"] for hit in home.hits("--ranked", "stale", "CACHE")]
    assert list(dict.fromkeys(ranked)) == [about, half, passing]


@pytest.mark.parametrize("narrowed", [[], ["--in", "output"]])
def test_a_rare_word_outranks_a_common_one_also_where_only_tools_printed_them(
    home, writer, narrowed
):
    with writer.db:
        for _ in range(200):
            writer.reply(writer.session(), *[bash("make", "warning: unused\n" * 9)] * 3)
        writer.reply(rare := writer.session(), bash("curl", "ECONNRESET"))
    assert home.hits("--ranked", "warning", "econnreset", *narrowed)[0]["session_id"] == rare


def test_the_hits_in_one_message_come_last_first(home, writer):
    thought = {"type": "reasoning", "text": "A needle?", "time": {"start": 1}}
    writer.reply(writer.session(), thought, "The needle.", bash("grep needle", "ok"), "No needle.")
    assert [hit["kind"] for hit in home.hits("needle")] == ["reply", "input", "reply", "reasoning"]
    assert home.json("search", "needle", "--limit", "1")[0]["snippet"] == "No needle."


def test_projects_counts_the_sessions_of_each_directory_last_used_first(writer):
    for directory in ("/code/shop", "/code/feed", "/code/shop", "/code/blog"):
        writer.prompt(writer.session("Work", directory), "Go on")
    with History.open() as history:
        counts = [("/code/blog", 1), ("/code/shop", 2), ("/code/feed", 1)]
        assert list(history.projects().items()) == counts
        assert history.projects(project="shop") == {"/code/shop": 2}


def test_session_text_never_acts_on_the_terminal(home, writer):
    trap = "needle\x1b]0;title\x07\x1b[2J\x9b31m\u202e\r\x08"
    trap += " &#27;[2J [link](http://a/&#27;c) `x` <b>kept</b>"
    session_id = writer.session(trap, f"/tmp/$(boom) '{trap}")
    writer.prompt(session_id, trap + "\ud83d")
    edit = tool("edit", {"filePath": trap, "oldString": trap, "newString": trap})
    writer.reply(
        session_id, trap, bash(trap, trap, 1), edit, {"type": trap}, modelID=trap, agent=trap
    )

    for command in (
        ["list"],
        ["show"],
        ["show", "--full"],
        ["search", "needle"],
        ["show", "--json"],
    ):
        for output in (on_a_terminal(home, *command), home.run(*command).stdout):
            without_our_colours = re.sub(r"\x1b\[[0-9;]*m", "", output)
            assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", without_our_colours), (
                command
            )
    assert home.json("show")["messages"][0]["parts"][0]["text"] == trap + "\ud83d"
    assert (
        on_a_terminal(home, "show", "--conversation", NO_COLOR="1", COLUMNS="300").count(
            "<b>kept</b>"
        )
        >= 3
    )


@posix_only
def test_the_resume_command_quotes_its_folder(home, writer):
    folder = home.path / "it's $(touch boom)"
    folder.mkdir()
    writer.session(directory=str(folder))
    command = home.run("show").stdout.rpartition("Resume it: ")[2].partition(" && ")[0]
    done = subprocess.run(
        f"{command} && pwd", shell=True, capture_output=True, text=True, check=True
    )
    assert done.stdout == f"{folder}\n"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_that_is_not_utf8_gets_what_it_can_show(home, encoding):
    home.unpack("1.19.6")
    options = {"env": {"PYTHONIOENCODING": encoding}, "encoding": encoding}
    assert "` Find discount" in home.run("list", **options).stdout
    assert "> bash cat" in home.run("show", home.scenario("non_ascii"), **options).stdout
    assert home.json("list", **options) == home.json("list")


def test_a_closed_pipe_ends_the_command_quietly(home):
    command = [OCIN, "show", home.unpack("1.19.6").scenario("long_output"), "--full"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=home.env, **pipes) as child:
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search", "--regex", "(a"], "not a valid regular expression"),
        (["search", ""], "empty"),
        (["search", "a", "--in", "dreams"], "Choose from: prompt"),
        (["search", "a", "--since", "soonish"], "not a time"),
        (["list", "--limit", "-1"], "not a count"),
        (["list", "--colour"], "unrecognized"),
        (["list", "--source", "nowhere"], "does not exist"),
        (["show", "ses_"], "ambiguous"),
        (["show", "nonesuch"], "No session is named"),
        (["show", "latest:nonesuch"], "no message or part"),
        (["serch", "a"], "Did you mean `search`"),
        (["list", "shop"], "use --project TEXT"),
        (["search", "--force"], "Put -- before"),
        (["--demo", "sync"], "your own archive"),
    ],
)
def test_wrong_usage_gets_one_message_and_status_2(home, arguments, cause):
    done = home.unpack("1.19.6").run(*arguments, status=2)
    assert done.stdout == ""
    assert done.stderr.count("error: ") == 1 and cause in done.stderr


@posix_only
def test_version_help_and_completion_need_no_data(home):
    assert re.fullmatch(r"ocin \d+\.\d+\.\d+\n", home.run("--version").stdout)
    assert "search" in (usage := home.run(env={"COLUMNS": "80"}).stdout)
    assert max(map(len, usage.splitlines())) <= 80
    script = home.run("completion", "bash").stdout
    assert "--ranked" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    assert list(home.path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "columns"), [("plain", 5), ("└ a…", 4), ("日本語", 6), ("e\u0301", 1), ("🎉 ok", 5)]
)
def test_text_is_measured_in_terminal_columns(text, columns):
    assert width_of(text) == columns
    assert clip(text, columns) == text
    assert width_of(clip(text * 9, 8)) <= 8
