"""`python -m harness`."""

import os
import sys

if __name__ == "__main__":
    # `-m` puts the current folder first on the path, where a user's random.py would shadow the real one.
    if not sys.flags.safe_path and sys.path[0] == os.getcwd():
        del sys.path[0]

    from harness.cli import main

    main()
