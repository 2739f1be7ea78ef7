"""Measures a training run, and plots it."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray


@dataclasses.dataclass
class Point:
    epoch: float
    loss: float
    auc: float


def score(epoch: float, predictions: NDArray[Any], clicks: NDArray[np.bool_]) -> Point:
    """Log loss, and the exact AUC: the chance that a click outranks a row that is not one."""
    given = np.where(clicks, predictions, 1 - predictions).astype(np.float64)
    others = np.sort(predictions[~clicks])
    below = np.searchsorted(others, predictions[clicks], "left")
    below_or_tied = np.searchsorted(others, predictions[clicks], "right")
    auc = (below + below_or_tied).mean() / 2 / len(others)
    return Point(epoch, float(-np.log(np.maximum(given, 1e-7)).mean()), float(auc))


def plot(training: list[Point], held_out: list[Point], path: Path) -> None:
    """Loss and AUC side by side."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    loss, auc = figure.subplots(1, 2, sharex=True)
    epochs = [point.epoch for point in training]
    losses = [point.loss for point in training]
    smooth = [np.mean(losses[max(i - 5, 0) : i + 6]) for i in range(len(losses))]
    loss.plot(epochs, losses, color="C0", alpha=0.25, linewidth=1, label="training, one batch")
    loss.plot(epochs, smooth, color="C0", label="training, smoothed")
    auc.plot(epochs, [point.auc for point in training], label="training, all batches so far")
    for axes, title, values in (
        (loss, "Log loss", [point.loss for point in held_out]),
        (auc, "AUC", [point.auc for point in held_out]),
    ):
        axes.plot([point.epoch for point in held_out], values, "o-", color="C1", label="held out")
        axes.set(title=f"{title}: {values[-1]:.4f} on the held-out rows", xlabel="Epoch")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=120)
