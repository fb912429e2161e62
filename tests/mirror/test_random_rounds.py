"""Three machines work, are killed, and exchange files that come late, doubled and damaged."""

import os
import random
import shutil
import sys

import pytest

from support.archives import flip
from support.clinic import delete
from support.home import rounds
from support.machines import Machine, files_in

STEPS = 70


class Network:
    """Each machine has its own copy of the mirror, as with a sync tool."""

    def __init__(self, tmp_path, rng):
        self.rng = rng
        names = ("laptop", "desktop", "server")
        self.machines = [Machine(tmp_path / name, tmp_path / f"{name}-mirror") for name in names]
        #: The words of each session that some archive is known to have had.
        self.said = {}
        self.own_sessions = {machine: [] for machine in self.machines}
        self.delivered = set()
        for machine in self.machines:
            machine.mirror()

    def work(self, machine):
        """Start or continue a session. Some turns are long enough to fill several packs."""
        rng, own = self.rng, self.own_sessions[machine]
        words = f"word{rng.getrandbits(40)} {rng.randbytes(rng.choice([5, 500, 250_000])).hex()}"
        session_id = rng.choice(own) if own and rng.random() < 0.7 else None
        is_opencode = session_id.startswith("ses_") if session_id else rng.random() < 0.5
        session_id = (machine.talk if is_opencode else machine.talk_to_claude)(words, session_id)
        own += [] if session_id in own else [session_id]
        self.said.setdefault(session_id, []).append(words)

    def continue_anothers(self, machine):
        with machine.history() as history:
            foreign = [s.id for s in history.list(limit=0) if s.state == "elsewhere"]
            if foreign:
                session_id = self.rng.choice(sorted(foreign))
                if history.restore(session_id, apply=True).applied:
                    self.own_sessions[machine].append(session_id)

    def lose_a_session(self, machine):
        if own := self.own_sessions[machine]:
            machine.mirror()
            session_id = own.pop(self.rng.randrange(len(own)))
            if session_id.startswith("ses_"):
                delete(machine, session_id)
            else:
                machine.transcript_path(session_id).unlink()

    def mirror(self, machine):
        machine.mirror()

    def kill_a_round(self, machine):
        """End the process at a random one of its calls that reach the disk or a database."""
        left = self.rng.randrange(1, 600)
        if pid := os.fork():
            assert os.waitpid(pid, 0)[1] == 0
            return

        def count(frame, event, function):
            nonlocal left
            is_step = event == "c_call" and function.__name__ in ("execute", "replace", "remove")
            if is_step and not (left := left - 1):
                os._exit(0)

        try:
            sys.setprofile(count)
            machine.mirror()
            os._exit(0)
        finally:
            os._exit(1)

    def lose_the_state(self, machine):
        shutil.rmtree(machine.archive.with_name("mirrors"), ignore_errors=True)

    def damage_a_file(self, machine):
        if paths := sorted(p for p in machine.shared.rglob("*.*") if p.stat().st_size):
            path = self.rng.choice(paths)
            flip(path, self.rng.randrange(path.stat().st_size))

    def deliver_badly(self, machine):
        self.deliver(machine, reliable=False)

    def deliver(self, owner, *, reliable=True):
        """Copy a machine's files to the others. Damage to a delivered file goes unnoticed."""
        files = files_in(owner.own_folder)
        for other in (machine for machine in self.machines if machine is not owner):
            folder = other.shared / "ocin-mirror" / owner.own_folder.name
            folder.mkdir(exist_ok=True)
            for name in sorted(files_in(folder).keys() - files.keys()):
                if reliable or self.rng.random() < 0.7:
                    (folder / name).unlink()
            for name, content in sorted(files.items()):
                fate = "sound" if reliable else self.rng.choice(["late", "half", "double", "sound"])
                if fate == "late" or folder / name in self.delivered:
                    continue
                (folder / name).write_bytes(content[: len(content) // (2 if fate == "half" else 1)])
                if fate == "double":
                    (folder / f"{name.stem} (conflicted copy){name.suffix}").write_bytes(content)
                if fate == "sound":
                    self.delivered.add(folder / name)

    def settle(self):
        for _ in range(4):
            for machine in self.machines:
                machine.mirror()
                self.deliver(machine)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It kills forked processes.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", rounds(3))
def test_three_machines_end_with_equal_histories_and_nothing_lost(tmp_path, seed):
    rng = random.Random(seed)
    network = Network(tmp_path, rng)
    weights = {
        network.work: 8,
        network.mirror: 7,
        network.deliver_badly: 6,
        network.kill_a_round: 3,
        network.damage_a_file: 2,
        network.continue_anothers: 2,
        network.lose_a_session: 1,
        network.lose_the_state: 1,
    }
    for step in rng.choices(list(weights), list(weights.values()), k=STEPS):
        step(rng.choice(network.machines))
    network.settle()

    expected = {id_: sorted(said + ["Done."] * len(said)) for id_, said in network.said.items()}
    for machine in network.machines:
        report = machine.mirror()
        assert (report.waiting, report.bytes_written) == ((), 0)
    # The files alone hold all of it too.
    newcomer = Machine(tmp_path / "new", tmp_path / "new-mirror")
    for machine in network.machines:
        shutil.copytree(
            machine.own_folder, newcomer.shared / "ocin-mirror" / machine.own_folder.name
        )
    newcomer.mirror()
    for machine in (*network.machines, newcomer):
        found = machine.texts()
        assert found.keys() == expected.keys()
        assert [id_ for id_ in expected if found[id_] != expected[id_]] == []
        assert machine.calls() == sum(map(len, network.said.values()))
