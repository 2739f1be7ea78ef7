"""Admission policies for sparse tables, and datasets of slot files."""

from paddle_lite_core.distributed.dataset import InMemoryDataset, QueueDataset
from paddle_lite_core.distributed.entry_attr import (
    CountFilterEntry,
    ProbabilityEntry,
    ShowClickEntry,
)

__all__ = [
    "CountFilterEntry",
    "InMemoryDataset",
    "ProbabilityEntry",
    "QueueDataset",
    "ShowClickEntry",
]
