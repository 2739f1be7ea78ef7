"""Trains each example briefly, and fails if a figure of its quality is below its floor."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sacrebleu.metrics.bleu import BLEU

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
HELD_OUT_ONE_IN = 25


class Check(NamedTuple):
    figure: str
    floor: float
    measure: Callable[[argparse.Namespace], float]


def python(*words: object, stdin: str = "") -> str:
    done = subprocess.run(
        [sys.executable, *map(str, words)], input=stdin, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stderr}")
    return done.stdout


def last_number_after(label: str, printed: str) -> float:
    return float(re.findall(rf"{label} ([\d.]+)", printed)[-1])


def demo(given: argparse.Namespace) -> float:
    printed = python("-m", "paddle_lite_core", "demo", "--out", given.out / "demo")
    return last_number_after("Held-out AUC:", printed)


def images(model: str) -> Callable[[argparse.Namespace], float]:
    words = [EXAMPLES / "fashion_mnist.py", "--model", model, "--epochs", 2, "--device", "cpu"]
    return lambda _: last_number_after("test accuracy", python(*words))


def split_tatoeba(path: Path) -> tuple[list[tuple[str, str]], dict[str, str]]:
    """Chinese-English pairs to train on; and held-out sentences, each with its first translation.

    A Chinese sentence decides the side of all its pairs, so none is on both.
    """
    training, held_out = [], dict[str, str]()
    for line in filter(str.strip, path.read_text("utf-8-sig").split("\n")):
        english, chinese = line.split("\t")[:2]
        if zlib.crc32(chinese.encode()) % HELD_OUT_ONE_IN:
            training.append((chinese, english))
        else:
            held_out.setdefault(chinese, english)
    return training, held_out


def translator(given: argparse.Namespace) -> float:
    training, held_out = split_tatoeba(given.tatoeba)
    text, corpus, model = (given.out / name for name in ("pairs.tsv", "corpus", "translator"))
    text.write_text("".join(f"{source}\t{target}\n" for source, target in training), "utf-8")
    python("-m", "paddle_lite_core", "corpus", text, "--out", corpus, "--vocabulary-size", 6000)
    script = EXAMPLES / "translate.py"
    log = python(script, "train", corpus, "--out", model, "--device", "cpu")
    found = python(script, "run", model, "--device", "cpu", stdin="\n".join(held_out))
    translations = found.split("\n")[:-1]
    rows = zip(held_out, held_out.values(), translations, strict=True)
    (given.out / "training.log").write_text(log, "utf-8")
    (given.out / "translations.tsv").write_text(
        "".join("\t".join(row) + "\n" for row in rows), "utf-8"
    )
    return float(BLEU().corpus_score(translations, [list(held_out.values())]).score)


CHECKS = {
    "demo": Check("AUC", 0.69, demo),
    "vgg": Check("accuracy", 0.85, images("vgg")),
    "se_resnext": Check("accuracy", 0.80, images("se_resnext")),
    "translator": Check("BLEU", 12, translator),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/evaluate", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {[*CHECKS]}; default: all")
    parser.add_argument("--tatoeba", type=Path, help="cmn.txt, of manythings.org/anki/cmn-eng.zip")
    parser.add_argument("--out", type=Path, help="a new folder that keeps the models")
    given = parser.parse_args()
    names = given.names or list(CHECKS)
    if unknown := [name for name in names if name not in CHECKS]:
        parser.error(f"there is no example {unknown}")
    if "translator" in names and not (given.tatoeba and given.tatoeba.is_file()):
        parser.error("the translator needs --tatoeba FILE; or name the other examples")
    if given.out and given.out.exists():
        parser.error(f"{given.out} exists, and training would resume from it")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        given.out = given.out or Path(scratch)
        given.out.mkdir(parents=True, exist_ok=True)
        for name in names:
            check, start = CHECKS[name], time.monotonic()
            value = check.measure(given)
            failures += value < check.floor
            verdict = "BELOW its floor of" if value < check.floor else "with a floor of"
            seconds = time.monotonic() - start
            print(
                f"{name}: {check.figure} {value:.4g}, {verdict} {check.floor}; {seconds:.0f} s",
                flush=True,
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
