"""Kingfisher's scanner is slow to load. It is left out only where it would find nothing."""

import subprocess
import sys

from opencode_introspect.secrets import kingfisher
from support.keys import leaks, planted

COMMIT = "Fixed in 5f2b9c0e7a1d4836b2c9e0f1a7d3845c6b0e9f21."


def test_the_quick_test_passes_every_key_that_the_scanner_finds(home):
    kingfisher.scanner()  # Once it is loaded, `find` leaves the quick test out.
    examples = [key.text for seed in range(5) for key in planted(seed).values()]
    found = [text for text in map(str.encode, examples) if any(kingfisher.find(text))]

    assert len(found) > 100
    assert [text for text in found if not kingfisher.matches_a_pattern(text)] == []
    assert not kingfisher.matches_a_pattern(COMMIT.encode())


def test_the_scanner_is_loaded_only_for_a_text_with_a_key(home):
    program = """if True:
        import sys
        from opencode_introspect import Masker
        print(Masker().mask(sys.argv[1]), "kingfisher_sdk" in sys.modules)"""

    def mask(text):
        command = [sys.executable, "-c", program, text]
        return subprocess.check_output(command, env=home.env, text=True).strip()

    key = planted()["linear"].secret
    mask(COMMIT)  # The first use caches the patterns.
    assert mask(COMMIT) == f"{COMMIT} False"
    assert not leaks(key, mask(key))
