"""`python -m omistat.cli`, for when the `omistat` command is not on the path."""

import sys

from omistat.cli import main

if __name__ == "__main__":
    sys.exit(main())
