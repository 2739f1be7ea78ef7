"""The `plc` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from paddle_lite_core import _core, doctor, model_summary
from paddle_lite_core.as_paddle import install_as_paddle
from paddle_lite_core.corpus import command as corpus
from paddle_lite_core.distributed.launch import command as launch
from paddle_lite_core.errors import Error, InvalidArgumentError
from paddle_lite_core.extras import needs_extra
from paddle_lite_core.framework.places import Place, cpu_places, cuda_places

_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a subcommand, and returns the exit status. A user's mistake is one line on stderr."""
    parser = argparse.ArgumentParser(prog="plc", description="Tools of paddle_lite_core.")
    parser.add_argument("--version", action="version", version=_core.__version__)
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    _declare_run(
        commands.add_parser(
            "run",
            usage="plc run [-m] SCRIPT [ARGUMENT ...]",
            help="run a PaddlePaddle script, unchanged",
            description="Runs a script as Python would, but `import paddle` means "
            "paddle_lite_core, in the script and in the processes that it starts.",
        )
    )
    launch.declare(
        commands.add_parser(
            "launch",
            usage="plc launch [OPTION ...] [-m] SCRIPT [ARGUMENT ...]",
            help="run a script as ranks, or as servers and workers, on this host",
            description="Runs a script in each process of a job, as `plc run` would, with a log "
            "for each. When one fails, all are stopped, and the first real error is shown.",
            allow_abbrev=False,
        )
    )
    _declare_demo(
        commands.add_parser(
            "demo",
            help="train a click model",
            description="Trains a click model on CPU replicas or GPUs, and evaluates it on a "
            "held-out fifth of the rows. The default data is lme4's InstEval ratings.",
        )
    )
    commands.add_parser(
        "doctor", help="show the devices, instruction sets, back ends and libraries in use"
    ).set_defaults(run=lambda _: print(doctor.describe()))
    inspect = commands.add_parser(
        "inspect",
        help="list a model's feeds, fetches, parameters and ops, or a checkpoint's tables",
        description="Lists what a model, a checkpoint or a file of sparse tables holds. "
        "The exit status is 1 if an op cannot be run.",
    )
    inspect.add_argument("model", metavar="MODEL", help="its prefix, program file or folder")
    inspect.set_defaults(run=lambda given: model_summary.inspect(given.model))
    _declare_graph(
        commands.add_parser(
            "graph",
            help="draw a model before and after the passes",
            description="Draws a model's layers with their ops, and beside them with the kernels "
            "that a step runs. An SVG needs Graphviz.",
        )
    )
    export = commands.add_parser("export", help="convert an inference model to ONNX")
    export.add_argument("model", metavar="MODEL", help="its prefix, program file or folder")
    export.add_argument("--out", metavar="FILE.onnx", type=Path, required=True)
    export.set_defaults(run=_export)
    corpus.declare(
        commands.add_parser(
            "corpus",
            help="prepare parallel text for training a translator",
            description="Learns a subword vocabulary from parallel text, and writes the pairs as "
            "shuffled record files, in bounded memory. The text is UTF-8, plain or gzip.",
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


def _declare_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", action="store_true", help="SCRIPT is the name of a module")
    parser.add_argument(
        "words", nargs=argparse.REMAINDER, metavar="SCRIPT", help="a file, and its arguments"
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> None:
    """Becomes a fresh interpreter, so that signals, tracebacks and the status are Python's own."""
    words = arguments.words[1:] if arguments.words[:1] == ["--"] else arguments.words
    if not words:
        raise InvalidArgumentError("name a script: plc run SCRIPT [ARGUMENT ...]")
    install_as_paddle()
    os.execv(sys.executable, [sys.executable, "-m" if arguments.m else "--", *words])


def _declare_graph(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="its prefix, program file or folder")
    parser.add_argument("--out", metavar="FILE", required=True, help="ends in .svg or .dot")
    parser.add_argument(
        "--replicas", metavar="N", type=int, default=1, help="compile it for so many (default: 1)"
    )
    parser.set_defaults(run=_graph)


def _graph(arguments: argparse.Namespace) -> None:
    from paddle_lite_core.drawing import draw

    replicas = len(_places("cpu", arguments.replicas))
    program, feeds, fetches = _core.read_model(os.fsencode(arguments.model))
    engine = _core.ParallelExecutor(replicas, _core.ExecutorOptions())
    draw(program, engine, arguments.out, feeds, fetches)


def _export(arguments: argparse.Namespace) -> None:
    from paddle_lite_core.onnx import export_saved

    export_saved(arguments.model, arguments.out)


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
    parser.add_argument(
        "--device", choices=["cpu", "gpu"], default="cpu", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--replicas", metavar="N", type=int, help="(default: 2 on the CPU, or one for each GPU)"
    )
    parser.add_argument("--bfloat16", action="store_true", help="train with mixed precision")
    parser.set_defaults(run=_demo)


def _places(device: str, replicas: int | None) -> Sequence[Place]:
    if replicas is not None and replicas < 1:
        raise InvalidArgumentError(f"--replicas must be 1 or more, not {replicas}")
    if device == "cpu":
        return cpu_places(replicas or 2)
    places = cuda_places()
    if replicas and replicas > len(places):
        raise InvalidArgumentError(f"--replicas is {replicas}, but there are {len(places)} GPU(s)")
    return places[:replicas]


def _demo(arguments: argparse.Namespace) -> None:
    if arguments.epochs < 1:
        raise InvalidArgumentError(f"--epochs must be 1 or more, not {arguments.epochs}")
    if arguments.data is None and (arguments.label or arguments.positive):
        raise InvalidArgumentError("--label and --positive are for a CSV file; none was given")
    places = _places(arguments.device, arguments.replicas)
    with needs_extra("demo", "the demo"):
        from paddle_lite_core.demo import examples, slot_files, train

        if arguments.data is None:
            data = examples.inst_eval()
        else:
            data = examples.from_csv(arguments.data, arguments.label, arguments.positive)
    files = slot_files.write(data, arguments.out)
    train.run(files, arguments.out, arguments.epochs, places, arguments.bfloat16)
