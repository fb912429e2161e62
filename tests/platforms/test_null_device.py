"""The plugin runs `ocin sync` with its output on the null device."""

import os

from opencode_introspect.support.terminals import is_terminal


def test_the_null_device_is_no_terminal():
    with open(os.devnull, "w", encoding="utf-8") as null:
        assert not is_terminal(null)
