"""Worker processes start on this system. If they did not, ocin would only be slower."""

import operator
import os

from opencode_introspect.support import parallel


def test_jobs_run_in_other_processes():
    assert os.getpid() not in set(parallel.in_processes(operator.call, [os.getpid] * 4))


def test_workers_return_every_byte_unchanged():
    jobs = [b"\r\n\n\x1a" * 100_000, bytes(range(256))]
    assert list(parallel.in_processes(bytes, jobs)) == jobs
