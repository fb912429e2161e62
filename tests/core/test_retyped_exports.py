"""Exports in which another tool, or an editor, changed the form of a value."""

import json
from functools import reduce
from operator import getitem

import pytest

from opencode_introspect.apps.opencode.sources.exports import ExportSource
from support.home import RECORDED

V1, V2 = "1.19.6", "2.2.5"
TIME = "a number of milliseconds since 1970 (13 digits)"
NUMBER, WHOLE = "a number", "a whole number"


def sample(home, store):
    return home.unpack(store).exports()[home.scenario("non_ascii")]


def put(export, place, value):
    steps = place.replace("[", ".").replace("]", "").split(".")[1:]
    *path, last = (int(step) if step.isdigit() else step for step in steps)
    reduce(getitem, path, export)[last] = value


def save(home, export):
    file = home.path / "edited.json"
    file.write_text(json.dumps(export))
    return file


def readings(file):
    source = ExportSource(str(file), str(file))
    return [source.read(id_, {}) for id_ in source.survey({}, "").fingerprints]


def problems(file):
    return [problem for reading in readings(file) for problem in reading.problems]


def bodies(file):
    [reading] = readings(file)
    return [json.loads(record.body) for record in reading.records]


@pytest.mark.parametrize(
    ("store", "place", "written", "meant"),
    [
        (V1, ".info.time.created", "1798792734513", 1798792734513),
        (V1, ".info.time.updated", 1798792734, 1798792734000),
        (V1, ".info.time.updated", "1798792734", 1798792734000),
        (V1, ".messages[0].info.time.created", "2027-01-01T08:38:54Z", 1798792734000),
        (V1, ".messages[0].info.time.created", "2027-01-01 10:38:54.513+02:00", 1798792734513),
        (V1, ".messages[0].info.time.created", "2027-01-01 08:38:54 UTC", 1798792734000),
        (V1, ".messages[1].parts[2].state.time.end", 1798792734.513, 1798792734513),
        (V1, ".messages[1].info.cost", "0.42", 0.42),
        (V1, ".messages[1].parts[2].state.metadata.exit", "1", 1),
        (V1, ".messages[0].parts[0].synthetic", "False", False),
        (V1, ".messages[0].info.role", "User", "user"),
        (V2, ".messages[1].time.completed", 1798792734513000, 1798792734513),
        (V2, ".messages[1].time.streamed", 1798792734513000000, 1798792734513),
        (V2, ".messages[1].content[1].time.ran", 1798792734, 1798792734000),
        (V2, ".messages[1].tokens.input", "1274", 1274),
        (V2, ".messages[1].content[1].state.metadata.exit", "0", 0),
        (V2, ".messages[1].type", " assistant ", "assistant"),
    ],
)
def test_a_value_with_one_meaning_is_read_rightly(home, store, place, written, meant):
    export = sample(home, store)
    put(export, place, meant)
    expected = bodies(save(home, export))
    put(export, place, written)
    file = save(home, export)
    assert (bodies(file), problems(file)) == (expected, [])


@pytest.mark.parametrize(
    ("store", "place", "value", "wanted"),
    [
        (V1, ".info.time.created", "2027-01-01T08:40:03", TIME),
        (V1, ".info.time.updated", "01/02/2027", TIME),
        (V1, ".messages[0].info.time.created", 46388.36, TIME),
        (V1, ".messages[1].parts[2].state.time.end", 179879273451, TIME),
        (V1, ".messages[1].info.cost", "1,234", NUMBER),
        (V1, ".messages[1].parts[3].tokens.cache.read", "1.000", WHOLE),
        (V1, ".messages[0].parts[0].synthetic", "maybe", "true or false"),
        (V2, ".info.cost", float("nan"), NUMBER),
        (V2, ".messages[0].time", "2027-01-01", "an object of numbers"),
    ],
)
def test_of_any_other_the_place_the_value_and_the_fix_are_named(home, store, place, value, wanted):
    export = sample(home, store)
    put(export, place, value)
    [problem] = problems(save(home, export))
    assert problem.startswith(f"In {export['info']['id']} of ")
    assert problem.endswith(
        f"edited.json, {place} is {json.dumps(value)} where OpenCode writes {wanted}, "
        "so it is not read. Correct the file, or export the session again."
    )


@pytest.mark.parametrize("scenario", ["user_shell", "background_shell"])
def test_an_exit_code_outside_a_tool_call_is_read(home, scenario):
    export = home.unpack(V2).exports()[home.scenario(scenario)]
    expected = bodies(save(home, export))
    [holder] = [h for m in export["messages"] for h in (m, m.get("metadata", {})) if "exit" in h]
    holder["exit"] = str(holder["exit"])
    assert bodies(save(home, export)) == expected


@pytest.mark.parametrize(
    ("store", "call"), [(V1, ".messages[1].parts[2]"), (V2, ".messages[1].content[1]")]
)
def test_a_tools_own_data_and_a_later_releases_types_may_be_anything(home, store, call):
    export = sample(home, store)
    own = {"type": "Shell", "time": {"created": "today"}, "cost": "0.42", "exit": "north"}
    put(export, f"{call}.state.input", own)
    put(export, f"{call}.state.metadata", own)
    put(export, f"{call}.{'tool' if store == V1 else 'name'}", "maze")
    later = own | {"type": "hologram"}
    (export["messages"][1]["parts"] if store == V1 else export["messages"]).append(later)
    assert problems(save(home, export)) == []


@pytest.mark.parametrize("store", RECORDED)
def test_what_opencode_and_ocin_write_has_no_problem(home, store):
    home.unpack(store).run("export", "--all", "--format", "opencode", "--output", "ours/")
    theirs, ours = (list(home.path.glob(f"{f}/*.json")) for f in ("answers/export", "ours"))
    assert theirs and ours
    assert [problem for file in theirs + ours for problem in problems(file)] == []


def test_values_of_a_kind_make_one_warning_and_hide_nothing(home):
    export = sample(home, V2)
    clean = home.json("show", "--source", save(home, export))
    for n in (1, 2):
        put(export, f".messages[{n}].cost", "1,234")
    file = save(home, export)

    done = home.run("show", "--json", "--source", file)
    [warning] = done.stderr.splitlines()
    assert '.messages[1].cost is "1,234"' in warning and "(1 more like it)" in warning
    parts = [[m["parts"] for m in shown["messages"]] for shown in (json.loads(done.stdout), clean)]
    assert parts[0] == parts[1]
    assert warning in home.run("list", "--source", file).stderr
    [reading] = readings(file)
    assert [json.loads(r.body) for r in reading.records] == [export["info"], *export["messages"]]


def test_sync_warns_at_once_and_takes_the_corrected_file(home):
    export = sample(home, V1)
    home.wipe_database()
    clean = home.json("show", "--source", save(home, export))
    edited = json.loads(json.dumps(export))
    put(edited, ".info.time.created", "2027-01-01")
    put(edited, ".messages[1].parts[3].cost", "1,234")
    file = save(home, edited)

    for _ in range(2):
        assert '.info.time.created is "2027-01-01"' in home.run("sync", file).stderr
    for command in ("sync", "list", "show", "usage"):
        assert "not read" not in home.run(command).stderr

    assert "not read" not in home.run("sync", save(home, export)).stderr
    shown = home.json("show")
    assert shown["messages"] == clean["messages"]
    assert all(shown["session"][name] == clean["session"][name] for name in ("created", "cost"))


def test_token_counts_that_a_scrubber_took_for_secrets_are_named_and_the_rest_reads(home):
    export = sample(home, V2)
    put(export, ".messages[1].tokens", "[REDACTED]")
    done = home.run("show", export["info"]["id"], "--source", save(home, export))
    assert '.messages[1].tokens is "[REDACTED]"' in done.stderr
    assert "крем-брюле" in done.stdout
