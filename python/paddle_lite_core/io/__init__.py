"""Feeding programs from Python generators."""

from paddle_lite_core.io.loader import DataLoader

__all__ = ["DataLoader"]
