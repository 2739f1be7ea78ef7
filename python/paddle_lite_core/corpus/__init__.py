"""Parallel text for training a translator; see docs/translation.md."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paddle_lite_core.corpus.dataset import CorpusDataset
    from paddle_lite_core.corpus.preparing import prepare
    from paddle_lite_core.corpus.vocabulary import Vocabulary

__all__ = ["CorpusDataset", "Vocabulary", "prepare"]

_LAZY = {
    "CorpusDataset": f"{__name__}.dataset",
    "Vocabulary": f"{__name__}.vocabulary",
    "prepare": f"{__name__}.preparing",
}
