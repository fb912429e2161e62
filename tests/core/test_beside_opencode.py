from support.home import OCIN
from support.real import sealed

HINTS = ("matches in", "Stopped at", "To see more hits")


def test_searching_in_a_loop_while_opencode_works(home, opencode):
    home.unpack(opencode.version)
    shell = "shell" if opencode.is_v2 else "bash"
    steps = [{"tool": shell, "input": {"command": f"sleep 0.2; seq {n}00"}} for n in range(1, 9)]
    turn = opencode.conversation("code/shop", "Count for me", *steps, "The pelican has landed.")

    sealed(
        home,
        f"""
        for searcher in 1 2 3 4 5 6 7 8; do
            (until [ -e done ]; do
                {OCIN} search walnut >/dev/null 2>>errors || echo "exit $?" >>errors
                echo >>searches; sleep 0.5
            done) &
        done
        {turn}
        {OCIN} search --json "pelican has landed" >found.json
        touch done; wait
        """,
    )

    assert len((home.path / "searches").read_text()) >= 16
    said = (home.path / "errors").read_text().splitlines()
    assert [line for line in said if not any(hint in line for hint in HINTS)] == []
    assert '"kind":"reply"' in (home.path / "found.json").read_text()
