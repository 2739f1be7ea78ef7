"""Paddle's address for `unique_name`."""

from paddle_lite_core.framework import unique_name

__all__ = ["unique_name"]
