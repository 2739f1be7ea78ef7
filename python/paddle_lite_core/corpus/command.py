"""`plc corpus`."""

import argparse
import re
from pathlib import Path

from paddle_lite_core.extras import needs_extra


def _bytes(text: str) -> int:
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([MG])(?:i?B)?", text, re.IGNORECASE)):
        raise argparse.ArgumentTypeError(f"must be like 512M or 2G, not '{text}'")
    return int(float(found[1]) * (2**20 if found[2] in "Mm" else 2**30))


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", type=Path, help="a sentence on each line")
    add(
        "target",
        metavar="TARGET",
        type=Path,
        nargs="?",
        help="their translations; without it, each line of SOURCE has both, with a tab between",
    )
    add("--out", metavar="DIR", type=Path, required=True, help="a corpus that is there is replaced")
    add("--vocabulary", metavar="FILE", type=Path, help="reuse it (default: that in DIR, if any)")
    add("--vocabulary-size", metavar="N", type=int, help="learn at most so many (default: 32000)")
    add("--memory", metavar="SIZE", type=_bytes, default="1G", help="(default: %(default)s)")
    add("--max-line-bytes", metavar="N", type=int, default=4096, help="(default: %(default)s)")
    add("--skip-bad-lines", action="store_true", help="list them and go on, in place of an error")
    add("--seed", metavar="N", type=int, default=0, help="(default: %(default)s)")
    add("--quiet", action="store_true", help="show no progress")
    parser.set_defaults(run=_run)


def _run(given: argparse.Namespace) -> None:
    with needs_extra("corpus", "preparing a corpus"):
        from paddle_lite_core.corpus.preparing import prepare

    made = prepare(
        given.source,
        given.target,
        out=given.out,
        vocabulary=given.vocabulary,
        vocabulary_size=given.vocabulary_size,
        memory=given.memory,
        max_line_bytes=given.max_line_bytes,
        skip_bad_lines=given.skip_bad_lines,
        seed=given.seed,
        progress=not given.quiet,
    )
    if made.skipped:
        print(f"Left out {made.skipped}")
    print(f"{'Reused' if made.reused_vocabulary else 'Learnt'} {made.vocabulary_size:,} subwords")
    print(
        f"Wrote {made.pairs:,} pairs of {made.ids:,} ids, in {made.files} file(s), to {given.out}"
    )
