"""From parallel text to a vocabulary and record files, in two passes and in bounded memory."""

import itertools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from paddle_lite_core.corpus.records import Shuffler
from paddle_lite_core.corpus.staging import replacing
from paddle_lite_core.corpus.text_files import ParallelText, Problems
from paddle_lite_core.corpus.vocabulary import FILE_NAME, Vocabulary
from paddle_lite_core.errors import BadDataError, InvalidArgumentError
from paddle_lite_core.whole_files import write_whole

_DEFAULT_SIZE = 32000
_LEAST_MEMORY = 256 << 20
# The budget, over the characters that the vocabulary is learnt from; and over those in one file.
_MEMORY_FOR_EACH_SAMPLED = 320
_MEMORY_FOR_EACH_SHUFFLED = 64
_COST_OF_A_SENTENCE = 8  # In characters, so that short ones count for their overhead.


class Prepared(NamedTuple):
    pairs: int
    ids: int
    files: int
    vocabulary_size: int
    reused_vocabulary: bool
    skipped: str  # Lists the bad lines; empty if there were none.


class _Sample:
    """Sentences from anywhere in the text, of at most so many characters."""

    def __init__(self, characters: int, random: np.random.Generator) -> None:
        self.seen = 0
        self._room, self._random = characters, random
        self._kept: list[str] = []
        self._held, self._chance = 0, 1.0

    def add(self, sentences: list[str]) -> None:
        self.seen += _weight(sentences)
        chosen = self._thinned(sentences, self._chance)
        self._kept += chosen
        self._held += _weight(chosen)
        if self._held > 1.5 * self._room:
            self.trimmed()

    def trimmed(self) -> list[str]:
        if self._held > self._room:
            self._kept = self._thinned(self._kept, self._room / self._held)
            self._chance *= self._room / self._held
            self._held = _weight(self._kept)
        return self._kept

    def _thinned(self, sentences: list[str], chance: float) -> list[str]:
        return [sentences[i] for i in np.flatnonzero(self._random.random(len(sentences)) < chance)]


def _weight(sentences: list[str]) -> int:
    return sum(map(len, sentences)) + _COST_OF_A_SENTENCE * len(sentences)


def prepare(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str],
    vocabulary: str | os.PathLike[str] | None = None,
    vocabulary_size: int | None = None,
    memory: int = 1 << 30,
    max_line_bytes: int = 4096,
    skip_bad_lines: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> Prepared:
    """What `plc corpus` does. After an error, `out` is as it was.

    A vocabulary that is in `out` is reused, unless `vocabulary_size` asks for a new one.
    """
    for name, value, least, most in (
        ("the memory", memory, _LEAST_MEMORY, 1 << 40),
        ("the longest line", max_line_bytes, 1, 65535),
        (
            "the vocabulary's size",
            _DEFAULT_SIZE if vocabulary_size is None else vocabulary_size,
            300,
            1 << 18,
        ),
        ("the seed", seed, 0, (1 << 64) - 1),
    ):
        if not least <= value <= most:
            raise InvalidArgumentError(f"{name} must be from {least:,} to {most:,}, not {value:,}")
    if vocabulary is not None and vocabulary_size is not None:
        raise InvalidArgumentError("give either a vocabulary to reuse or a size to learn, not both")
    if vocabulary is None and vocabulary_size is None and Path(out, FILE_NAME).exists():
        vocabulary = out
    subwords = None if vocabulary is None else Vocabulary.load(vocabulary)
    text = ParallelText(Path(source), None if target is None else Path(target), max_line_bytes)
    sampling, shuffling = (np.random.default_rng([seed, use]) for use in range(2))
    stored_bytes = sum(path.stat().st_size for path in text.paths)

    def bar(title: str, total: int, unit: str = "B") -> Any:
        return tqdm(
            desc=title, total=total, unit=unit, unit_scale=unit == "B", disable=not progress
        )

    with replacing(Path(out)) as folder:
        sample, problems = _Sample(memory // _MEMORY_FOR_EACH_SAMPLED, sampling), Problems()
        with bar("Checking", stored_bytes) as shown:
            for pairs in text.read(problems, shown.update):
                sample.add(pairs.sources + pairs.targets)
        if problems.count and not skip_bad_lines:
            raise BadDataError(f"{problems}\nMend them, or leave them out with --skip-bad-lines.")
        if not sample.seen:
            raise BadDataError(f"'{source}' has no pair of sentences")
        if subwords is None:
            with bar("Learning subwords", 1, "vocabulary") as shown:
                subwords = Vocabulary.learn(sample.trimmed(), vocabulary_size or _DEFAULT_SIZE)
                shown.update()
        files = math.ceil(sample.seen / (memory // _MEMORY_FOR_EACH_SHUFFLED))
        del sample
        write_whole(folder / FILE_NAME, subwords.model)

        shuffler = Shuffler(folder, files, len(subwords), shuffling)
        with bar("Encoding", stored_bytes) as shown:
            for pairs in text.read(Problems(), shown.update):
                sentences = itertools.chain.from_iterable(zip(*pairs, strict=True))
                shuffler.add(subwords.encode(list(sentences)))
        with bar("Shuffling", files, "file") as shown:
            for _ in shuffler.finish():
                shown.update()
    skipped = str(problems) if problems.count else ""
    reused = vocabulary is not None
    return Prepared(shuffler.pairs, shuffler.ids, files, len(subwords), reused, skipped)
