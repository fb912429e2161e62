"""The `ocin` program."""

import gc
import os
import sys


def run() -> None:
    # Collecting during imports, and tearing modules down at exit, take a tenth of a quick command.
    gc.set_threshold(100_000, 20, 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy is used for no linear algebra.

    import argparse

    from opencode_introspect.cli.main import main

    # ocin speaks English, and looking for translations takes a thirtieth of a quick command.
    vars(argparse)["_"] = lambda message: message
    status = main(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


if __name__ == "__main__":
    run()
