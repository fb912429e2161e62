"""The screen, the check and the mending agree, whatever is done to a real record."""

import json
import random

import apsw
import pytest

from opencode_introspect.apps.opencode.validation import records
from opencode_introspect.apps.opencode.validation.fixing import CannotFixError, fix_value
from opencode_introspect.apps.opencode.validation.sql_prefilter import condition
from support.home import rounds

ODD = [None, True, -1, 1.5, 7, "", "7", "x", "msg_1", [], [1], ["x"], [{}], {}, {"type": "text"}]


def spoil(value, rng):
    """Remove or replace one value, at any depth."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.7:
        spoil(value[key], rng)
    elif rng.random() < 0.3:
        del value[key]
    else:
        value[key] = rng.choice(ODD)


@pytest.mark.parametrize("seed", rounds(1))
@pytest.mark.parametrize(
    ("store", "table"), [("1.19.6", "message"), ("1.19.6", "part"), ("2.2.5", "session_message")]
)
def test_no_bad_record_passes_the_screen_and_each_mended_one_fits(home, store, table, seed):
    rng, shape, fits = random.Random(seed), records.SHAPES[table], records.check_for(table)
    whole = "json_set(data, '$.type', type)" if table == "session_message" else "data"
    bodies = [body for (body,) in home.unpack(store).sql(f"SELECT {whole} FROM {table}")]
    screen = f"SELECT iif({condition(shape, 'data')}, 1, 0) FROM (SELECT ? AS data)"
    db, bad = apsw.Connection(""), 0
    assert all(db.execute(screen, (body,)).get and fits(json.loads(body)) for body in bodies)

    for _ in range(3000):
        data = json.loads(rng.choice(bodies))
        spoil(data, rng)
        if fits(data):
            continue
        bad += 1
        assert not db.execute(screen, (json.dumps(data),)).get, data
        try:
            assert fits(fix_value(shape, data, {"parentID": "msg_1"})), data
        except CannotFixError:
            # Only a lost choice, such as a part's type or a call's status, is beyond mending.
            assert data.get("type") != "text"
            assert data.get("role") not in ("user", "assistant")
    assert bad > 1000
