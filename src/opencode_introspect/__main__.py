"""The entry point of the `ocin` program."""

import gc
import os
import sys


def run() -> None:
    """Run the command line, and exit with its status."""
    # Imports and reports create many objects and few cycles, so frequent collection wastes time.
    gc.set_threshold(100_000, 20, 20)
    # Importing numpy would start threads for linear algebra, which ocin does not use.
    # This leaves `os.environ` alone, so that the app which `resume` starts does not inherit it.
    os.putenv("OPENBLAS_NUM_THREADS", os.environ.get("OPENBLAS_NUM_THREADS", "1"))

    from opencode_introspect.cli.main import main

    status = main(sys.argv[1:])
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # A normal exit frees every object first, which takes 5 to 20 ms. `main` has already
        # closed its files. Note that `atexit` handlers do not run.
        os._exit(status)


if __name__ == "__main__":
    run()
