"""Starts the `omistat` command. It lies outside the package, whose import takes a second."""

import os
import signal


def main() -> int:
    """Import the command line, where Ctrl-C would give a traceback, and run it."""
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave)
    from omistat import cli

    signal.signal(signal.SIGINT, usual)
    return cli.main()


def _leave(*_: object) -> None:
    # An exception could be swallowed, or reworded, by the library that is being imported.
    os.write(2, b"error: Interrupted.\n")
    os._exit(130)
