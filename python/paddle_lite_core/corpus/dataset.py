"""The batches of a prepared corpus, which are read and cut in C++."""

import os
from collections.abc import Iterator, Sequence

from paddle_lite_core import _core
from paddle_lite_core.distributed.dataset import Passes
from paddle_lite_core.errors import InvalidArgumentError
from paddle_lite_core.framework import profiling
from paddle_lite_core.framework.resuming import State
from paddle_lite_core.framework.variable import Variable, names_of


class CorpusDataset(Passes):
    """Give it to `train_from_dataset`, or iterate over it for feeds. Either is one pass.

    `use_var` has three int64 variables of [sentences, length], which are padded with 0: the source
    and then the end, 2; the begin, 1, and then the target; the target and then the end. None has
    more than `batch_tokens` elements, unless one pair is longer. Pairs that are longer than
    `max_length` are left out. `reverse` swaps the languages. `window` pairs at a time are sorted by
    length. Ranks divide each batch among them; by default, those that a launcher has started.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        use_var: Sequence[Variable | str],
        batch_tokens: int = 4096,
        *,
        max_length: int | None = None,
        reverse: bool = False,
        shuffle: bool = True,
        seed: int = 0,
        window: int = 65536,
        rank: int | None = None,
        ranks: int | None = None,
    ) -> None:
        super().__init__()
        self._names = names_of(use_var)
        if len(self._names) != 3:
            raise InvalidArgumentError(
                f"use_var must be source, target and label, not {self._names}"
            )
        self._corpus = _core.Corpus(os.fsencode(folder))
        self.pairs = self._corpus.pairs()
        self.vocabulary_size = self._corpus.vocabulary_size()
        options = self._options = _core.CorpusReadOptions()
        options.source, options.target, options.label = self._names
        options.batch_tokens, options.max_length = batch_tokens, max_length or 0
        options.reverse, options.shuffle, options.window = reverse, shuffle, window
        options.seed = seed % 2**64
        placement = _core.placement_from_environment()
        options.rank = placement.rank if rank is None else rank
        options.ranks = placement.size if ranks is None else ranks
        self.open().close()

    def set_epoch(self, epoch: int) -> None:
        """The order of a pass depends on the seed and on this."""
        self._options.epoch = epoch

    def open(self, threads: int = 0) -> _core.Reader:
        return self._corpus.read(self._options)

    def __iter__(self) -> Iterator[dict[str, _core.LoDTensor]]:
        with self.reading() as reader:
            reader.double_buffer()
            for batch in profiling.waits(iter(reader.next, None)):
                yield dict(zip(self._names, batch, strict=True))

    def _shuffling(self) -> State:
        return {"epoch": self._options.epoch}

    def _set_shuffling(self, shuffling: State) -> None:
        self.set_epoch(shuffling["epoch"])
