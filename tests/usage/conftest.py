import json

import pytest


@pytest.fixture
def spent():
    """The fields of a reply or a step that say what it took."""

    def fields(cost=0.01, input=100, output=10, reasoning=0, read=0, write=0, model=None):
        tokens = {"input": input, "output": output, "reasoning": reasoning}
        given = {"cost": cost, "tokens": tokens | {"cache": {"read": read, "write": write}}}
        if model:
            given["providerID"], given["modelID"] = model.split("/", 1)
        return given

    return fields


@pytest.fixture
def fork(writer):
    """Fork a session as OpenCode 1.x does: new ids, old times, and no link to the original."""

    def copy(original):
        session = writer.session("A fork")
        sql = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2"
        for old, created, data in writer.db.execute(sql, (original,)).fetchall():
            row = {"session_id": session, "time_created": created, "data": data}
            new = writer.insert("message", id=writer.new_id("msg"), **row)
            sql = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
            for (part,) in writer.db.execute(sql, (old,)).fetchall():
                writer.part(session, new, json.loads(part))
        return session

    return copy
