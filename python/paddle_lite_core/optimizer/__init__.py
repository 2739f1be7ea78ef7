"""Optimizers."""

from paddle_lite_core.optimizer import lr
from paddle_lite_core.optimizer.optimizer import Optimizer
from paddle_lite_core.optimizer.rules import SGD, Adagrad, Adam, Momentum

__all__ = ["SGD", "Adagrad", "Adam", "Momentum", "Optimizer", "lr"]


def __getattr__(name: str) -> object:
    raise AttributeError(f"optimizer.{name} is not supported; there are {', '.join(__all__)}")
