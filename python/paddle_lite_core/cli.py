"""The `plc` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from paddle_lite_core import _core
from paddle_lite_core.errors import Error, InvalidArgumentError, NotFoundError

_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a subcommand, and returns the exit status. A user's mistake is one line on stderr."""
    parser = argparse.ArgumentParser(prog="plc", description="Tools of paddle_lite_core.")
    parser.add_argument("--version", action="version", version=_core.__version__)
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    _declare_demo(
        commands.add_parser(
            "demo",
            help="train a click model",
            description="Trains a click model on two replicas, and evaluates it on a held-out "
            "fifth of the rows. The default data is lme4's InstEval ratings.",
        )
    )
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Users' text is printed, and may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
    except (Error, OSError) as error:
        print(f"plc {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _declare_demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="?", type=Path, help="a CSV file with a header line, or a folder of them"
    )
    parser.add_argument("--label", metavar="COLUMN", help="what to predict (default: the last)")
    parser.add_argument(
        "--positive",
        metavar="VALUE",
        help="the label that is a click (default: 1, yes or true, or else the rarer of two)",
    )
    parser.add_argument(
        "--out",
        metavar="FOLDER",
        type=Path,
        default=Path("demo_output"),
        help="for the slot files, model, predictions and plot (default: %(default)s)",
    )
    parser.add_argument("--epochs", metavar="N", type=int, default=3, help="(default: %(default)s)")
    parser.set_defaults(run=_demo)


def _demo(arguments: argparse.Namespace) -> None:
    if arguments.epochs < 1:
        raise InvalidArgumentError(f"--epochs must be 1 or more, not {arguments.epochs}")
    if arguments.data is None and (arguments.label or arguments.positive):
        raise InvalidArgumentError("--label and --positive are for a CSV file; none was given")
    try:
        from paddle_lite_core.demo import examples, slot_files, train

        if arguments.data is None:
            data = examples.inst_eval()
        else:
            data = examples.from_csv(arguments.data, arguments.label, arguments.positive)
    except ModuleNotFoundError as error:
        raise NotFoundError(
            f"the demo needs {error.name}: pip install 'paddle_lite_core[demo]'"
        ) from error
    train.run(slot_files.write(data, arguments.out), arguments.out, arguments.epochs)
