"""Trains a Transformer on what `plc corpus` has prepared, and translates with it.

python examples/translate.py train CORPUS --out FOLDER    # Again, to resume.
python examples/translate.py run FOLDER < sentences.txt
"""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import paddle_lite_core as paddle
from beam_search import beam_search
from fashion_mnist import count, places_for
from paddle_lite_core import static
from paddle_lite_core.corpus import CorpusDataset, Vocabulary
from paddle_lite_core.distributed import fleet
from run_log import RunLog, value_of
from transformer import END, Sizes, Transformer

_SENTENCES_AT_ONCE = 32
_LONGEST_SOURCE = 1024  # Subwords.
_SHOWN_SUBWORDS = 2000


class Translator:
    """A program from `source` to the best translations, with its vocabulary."""

    def __init__(self, program: static.Program, outputs: Any, vocabulary: Vocabulary) -> None:
        self.program, self.outputs, self.vocabulary = program, outputs, vocabulary
        self.executor = static.Executor()

    @classmethod
    def of_training(cls, sizes: Sizes, beams: int, vocabulary: Vocabulary) -> "Translator":
        """Its parameters get the names of those that are trained, and so their values."""
        program = static.Program()
        with static.program_guard(program, static.Program()), paddle.utils.unique_name.guard():
            model = Transformer(sizes)
            model.eval()
            outputs = beam_search(model, static.data("source", [None, None], "int64"), beams)
        return cls(program, list(outputs), vocabulary)

    @classmethod
    def load(cls, folder: Path) -> "Translator":
        program, _, outputs = static.load_inference_model(folder / "model", None)
        return cls(program, outputs, Vocabulary.load(folder))

    def save(self, folder: Path) -> None:
        (folder / "vocabulary.model").write_bytes(self.vocabulary.model)
        static.save_inference_model(
            folder / "model", ["source"], self.outputs, self.executor, program=self.program
        )

    def __call__(self, texts: Sequence[str]) -> list[str]:
        """A blank text stays blank."""
        encoded, results = self.vocabulary.encode(texts), [""] * len(texts)
        if (longest := max(map(len, encoded), default=0)) > _LONGEST_SOURCE:
            raise ValueError(f"a line has {longest} subwords; give one sentence on each line")
        order = sorted((i for i, t in enumerate(texts) if t.strip()), key=lambda i: len(encoded[i]))
        for first in range(0, len(order), _SENTENCES_AT_ONCE):
            batch = order[first : first + _SENTENCES_AT_ONCE]
            source = np.zeros((len(batch), len(encoded[batch[-1]]) + 1), np.int64)
            for row, index in zip(source, batch, strict=True):
                row[: len(encoded[index]) + 1] = [*encoded[index], END]
            ids, _ = self.executor.run(self.program, {"source": source}, self.outputs)
            for index, text in zip(batch, self.vocabulary.decode(ids), strict=True):
                results[index] = text
        return results


def train(args: argparse.Namespace) -> None:
    fleet.init(is_collective=True)
    is_first = fleet.is_first_worker()
    vocabulary = Vocabulary.load(args.corpus)
    sizes = Sizes(len(vocabulary), args.width, args.layers, args.heads, args.dropout)
    places = places_for(args.device, args.replicas or (1 if args.device == "cpu" else None))
    paddle.seed(args.seed)
    feeds = [static.data(name, [None, None], "int64") for name in ("source", "target", "label")]
    with paddle.utils.unique_name.guard():
        loss = Transformer(sizes).loss(feeds[0], feeds[1], feeds[2], args.smoothing)
        rate = paddle.optimizer.lr.NoamDecay(sizes.width, args.warmup, args.rate)
        adam: Any = paddle.optimizer.Adam(rate, beta2=0.98, epsilon=1e-9)
        adam = static.amp.decorate(adam, dtype="bfloat16") if args.bfloat16 else adam
        (fleet.distributed_optimizer(adam) if fleet.worker_num() > 1 else adam).minimize(loss)
    main = static.default_main_program()
    training = static.CompiledProgram(main)
    if len(places) > 1:
        training.with_data_parallel(loss.name, places=places)
    corpus = CorpusDataset(
        args.corpus,
        feeds,
        args.batch_tokens * len(places),
        max_length=args.max_length,
        reverse=args.reverse,
        seed=args.seed,
    )
    translator = Translator.of_training(sizes, args.beams, vocabulary)

    executor = static.Executor(places[0])
    executor.run(static.default_startup_program())
    checkpoints = static.Checkpointer(args.out / "checkpoints", state={"corpus": corpus}, keep=2)
    notes = {"model": json.dumps(asdict(sizes) | {"reverse": args.reverse})}
    step, first_epoch, saved = checkpoints.resume()
    if saved and saved != notes:
        raise ValueError(f"{args.out} has checkpoints of another model: {saved.get('model')}")
    start = time.perf_counter()
    with RunLog(args.logdir if is_first else None) as log:
        for epoch in range(first_epoch, args.epochs):
            corpus.set_epoch(epoch)
            losses = []
            for feed in corpus:
                [values] = executor.run(training, feed, [loss])
                losses.append(np.nanmean(values))  # A replica may have had no rows.
                rate.step()
                step += 1
                log.scalar("loss", losses[-1], step)
                log.scalar("rate", rate(), step)
                if is_first and step % args.save_period == 0:
                    checkpoints.save(step, epoch, notes)
            if not is_first:
                continue
            checkpoints.save(step, epoch + 1, notes)
            mean = f"loss {np.mean(losses):.4f}" if losses else "no more batches"
            print(
                f"Epoch {epoch + 1}: step {step}, {time.perf_counter() - start:.0f} s, {mean}",
                flush=True,
            )
            log.weights(main, step)
            for text, translation in zip(args.show, translator(args.show), strict=True):
                print(f"  {text} -> {translation}")
                log.text("translations", f"{text} -> {translation}", step)
        rows = value_of("embedding")[:_SHOWN_SUBWORDS]
        log.embeddings("subwords", rows, [vocabulary.piece(i) for i in range(len(rows))])
    if is_first:
        translator.save(args.out)


def run(args: argparse.Namespace) -> None:
    translator = Translator.load(args.folder)
    lines = (line.decode("utf-8-sig").rstrip("\r\n") for line in sys.stdin.buffer)
    while texts := list(itertools.islice(lines, 1 if sys.stdin.isatty() else 1024)):
        sys.stdout.buffer.writelines(f"{text}\n".encode() for text in translator(texts))
        sys.stdout.buffer.flush()


def declare_training(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", type=Path)
    add("--out", type=Path, required=True, help="for the checkpoints and the model")
    add("--reverse", action="store_true", help="from the corpus's second language to its first")
    add("--epochs", type=count, default=16)
    add("--width", type=count, default=256)
    add("--layers", type=count, default=2, help="in the encoder, and in the decoder")
    add("--heads", type=count, default=4)
    add("--dropout", type=float, default=0.15)
    add("--smoothing", type=float, default=0.1, help="of the labels")
    add("--rate", type=float, default=0.7, help="the factor of the Noam schedule")
    add("--warmup", type=count, default=500, help="in steps")
    add("--batch-tokens", type=count, default=1024, help="for each replica")
    add("--max-length", type=count, default=128, help="longer pairs are left out")
    add("--beams", type=count, default=4, help="of the saved model")
    add("--bfloat16", action="store_true", help="train with mixed precision")
    add("--replicas", type=count, help="default: one for each GPU, or 1 on the CPU")
    add("--save-period", type=count, default=2000, help="in steps; each epoch is saved too")
    add("--seed", type=int, default=0)
    add("--show", action="append", default=[], metavar="TEXT", help="translate it each epoch")
    add("--logdir", type=Path, help="for VisualDL")
    parser.set_defaults(run=train)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(required=True, dest="command")
    shown = argparse.ArgumentDefaultsHelpFormatter
    declare_training(commands.add_parser("train", help="train, or resume", formatter_class=shown))
    running = commands.add_parser("run", help="translate each line of the standard input")
    running.add_argument("folder", type=Path, help="the --out of the training")
    running.set_defaults(run=run)
    for command in commands.choices.values():
        command.add_argument(
            "--device", choices=["cpu", "gpu"], help="default: gpu, if there is one"
        )
    args = parser.parse_args(argv)
    args.device = args.device or ("gpu" if paddle.is_compiled_with_cuda() else "cpu")
    try:
        paddle.enable_static()
        paddle.set_device(args.device)
        args.run(args)
    except (ValueError, OSError, paddle.errors.Error) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
