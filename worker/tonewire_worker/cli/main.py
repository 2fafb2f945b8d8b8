"""The `tonewire` command: picks the subcommand, and turns its errors into a message and an exit code."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial

from tonewire.errors import TonewireError
from tonewire_worker.cli import SUMMARIES
from tonewire_worker.errors import Fault
from tonewire_worker.observe.terminal import printable

EXIT_BAD_INPUT = 2
EXIT_FAULT = 3
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"tonewire {version('tonewire')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10}{summary}" for name, summary in SUMMARIES.items())
    parser = argparse.ArgumentParser(
        prog="tonewire",
        usage="tonewire COMMAND [options]",
        description=f"Labels the sentiment of customer reviews on a Kafka topic.\n\ncommands:\n{listing}",
        epilog="`tonewire COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    parser.add_argument("command", metavar="COMMAND", choices=SUMMARIES, help=argparse.SUPPRESS)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    name = _parser().parse_args(arguments[:1] or ["--help"]).command

    from tonewire_worker.cli.settings import command_module, flag_for, read_settings

    try:
        code: int = command_module(name).main(read_settings(name, arguments[1:]))
        sys.stdout.flush()
    except (TonewireError, Fault) as error:
        message = error.describe(partial(flag_for, name)) if isinstance(error, TonewireError) else str(error)
        print(f"tonewire {name}: {printable(message, keep_lines=True)}", file=sys.stderr)
        return EXIT_BAD_INPUT if isinstance(error, TonewireError) else EXIT_FAULT
    except MemoryError:
        print(f"tonewire {name}: out of memory: the input is too large for this machine.", file=sys.stderr)
        return EXIT_FAULT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would report the same error there.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    return code
