"""Weight decay."""

from dataclasses import dataclass


@dataclass
class L2Decay:
    """Adds `coeff` times a parameter to its gradient."""

    coeff: float = 0.0
