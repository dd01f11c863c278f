"""What the `fast` and `default` presets add to STENCIL."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """One setting for every graph. The quality benchmark switches each part off in turn, to measure it."""

    whitening: float = 0.5
    """How far the features' principal components are evened out, from 0 to 1."""
    sharpening: float = 0.75
    """A direction is scaled by its agreement among neighbours, raised to this power."""
    position: float = 0.3
    """The weight of structure alone, beside the propagated features."""
    drop_own_share: bool = True
    """Leave out of a view the walks that come back to where they began."""
    weigh_views: bool = True
    adapt_own_weight: bool = True
    attention: bool = True
    mixed_precision: bool = False
    """Take each step's products in bfloat16. Whether a GPU gains by it is unmeasured."""
