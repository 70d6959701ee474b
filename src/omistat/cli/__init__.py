"""The `omistat` command."""

import argparse
import atexit
import errno
import gc
import io
import sys
import textwrap
import warnings
from collections.abc import Sequence
from typing import NoReturn

from omistat.cli.commands import commands
from omistat.cli.options import speller
from omistat.cli.terminal import one_line
from omistat_containers.errors import AnalysisWarning, InputError
from omistat_containers.version import __version__

_BAD_INPUT, _BAD_USAGE, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141
_DISK_FULL = "The disk is full, so nothing was written. Free some space, or choose another --out."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_USAGE, f"error: {one_line(message)}. See {self.prog} --help.\n")

    def flags(self) -> list[str]:
        return list(self._option_string_actions)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # for names that the terminal cannot spell
    if arguments is None:  # the process is ours: spare it from scanning the libraries for garbage
        gc.freeze()
        atexit.register(gc.freeze)
    parser, subparsers = _parsers()
    namespace, unknown = parser.parse_known_args(arguments)
    options = vars(namespace)
    name = options.pop("command")
    if unknown:
        subparsers.get(name, parser).error(f"unrecognised arguments: {' '.join(unknown)}")
    if name is None:
        parser.print_help()
        return 0
    options["flags"] = subparsers[name].flags()
    try:
        with warnings.catch_warnings():
            # Commands print omistat's warnings themselves; the others are for programmers.
            for category in (AnalysisWarning, FutureWarning, DeprecationWarning):
                warnings.simplefilter("ignore", category)
            commands()[name].run(options)
    except InputError as error:
        return _fail(error.message.worded(speller(options["flags"])))
    except BrokenPipeError:  # as when piped into head
        return _PIPE_CLOSED
    except OSError as error:
        return _fail(_DISK_FULL if error.errno in (errno.ENOSPC, errno.EDQUOT) else str(error))
    except MemoryError:
        return _fail("Out of memory. Use fewer features or samples, or a larger machine.")
    except KeyboardInterrupt:
        return _fail("Interrupted.", _INTERRUPTED)
    return 0


def _fail(message: str, status: int = _BAD_INPUT) -> int:
    print(f"error: {one_line(message)}", file=sys.stderr)
    return status


def _parsers() -> tuple[_Parser, dict[str, _Parser]]:
    parser = _Parser(
        prog="omistat",
        description="Statistical inference for microbiome and multi-omics data.",
        epilog="Start with: omistat demo. For options and an example: omistat COMMAND --help.",
    )
    parser.add_argument("--version", action="version", version=f"omistat {__version__}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    subparsers = {}
    for name, entry in commands().items():
        command = entry.help
        examples = "\n".join(f"  omistat {name} {line}".rstrip() for line in command.examples)
        subparsers[name] = choices.add_parser(
            name,
            help=command.summary,
            usage=f"omistat {name} {command.usage}",
            prog=f"omistat {name}",
            description=f"{textwrap.fill(command.summary, 80)}\n\nexamples:\n{examples}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        entry.configure(subparsers[name])
    return parser, subparsers
