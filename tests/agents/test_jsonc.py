import json
import random

from opencode_introspect.install.jsonc import JsoncDocument
from support.home import rounds

GAPS = ["", "", " ", "\n", "\r\n\t", "\n  ", ' // a, "b" }\n', "/* , } // */", " // \r\n"]
LEAVES = [1, None, "// no comment", '", }', "\\", "/* é */", [], ["a,]"]]


def some_object(rng, depth):
    keys = rng.sample(["a", "b", "mcp", "/*", 'q"'], rng.randrange(4))
    return {
        key: some_object(rng, depth - 1) if depth and rng.random() < 0.6 else rng.choice(LEAVES)
        for key in keys
    }


def written(rng, value):
    def gap():
        return rng.choice(GAPS)

    if not isinstance(value, dict):
        return json.dumps(value)
    members = [
        f"{gap()}{json.dumps(key)}{gap()}:{gap()}{written(rng, item)}{gap()}"
        for key, item in value.items()
    ]
    trailing = "," if members and rng.random() < 0.4 else ""
    return f"{{{','.join(members)}{trailing}{gap()}}}"


def cases():
    """A document, its value, and the keys that lead to one of its objects."""
    for seed in rounds(1500):
        rng = random.Random(seed)
        inner = value = some_object(rng, 2)
        text, keys = rng.choice(GAPS) + written(rng, value) + rng.choice(GAPS), []
        while (
            objects := [k for k, v in inner.items() if isinstance(v, dict)]
        ) and rng.random() < 0.6:
            keys.append(rng.choice(objects))
            inner = inner[keys[-1]]
        yield rng, JsoncDocument(text), value, keys, inner


def test_put_adds_one_member_last_and_cut_gives_the_same_bytes_back():
    for _, document, value, keys, inner in cases():
        assert document.value == value
        added = document.put([*keys, "new", "ocin"], {"command": ["C:\\ocin", "mcp"]})

        inner["new"] = {"ocin": {"command": ["C:\\ocin", "mcp"]}}
        assert json.dumps(added.value) == json.dumps(value)
        assert added.remove([*keys, "new"]).text == document.text


def test_an_array_gains_an_item_and_loses_it_again():
    for rng, document, _, keys, _ in cases():
        items = [written(rng, some_object(rng, 1)) + rng.choice(GAPS) for _ in range(3)]
        items = items[: rng.randrange(4)]
        path = [*keys, "list"]
        before = document.put(path, 0).replace(path, f"[{rng.choice(GAPS)}{','.join(items)}]")

        added = before.put([*path, len(items)], {"hooks": [1]})

        assert added.get(path) == [*before.get(path), {"hooks": [1]}]
        assert added.remove([*path, len(items)]).text == before.text


def test_cut_takes_any_member_and_nothing_else():
    for rng, document, value, keys, inner in cases():
        if inner:
            del inner[key := rng.choice(list(inner))]
            assert document.remove([*keys, key]).value == value
