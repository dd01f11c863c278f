"""Completes a knowledge graph: a factorisation and mined rules, blended by a ranker fitted on held-out triples.

Only `fit_completer` needs torch.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from stencil_core.triples.completer import Completer

if TYPE_CHECKING:
    from stencil_core.triples.fitting import fit_completer

__all__ = ["Completer", "fit_completer"]


def __getattr__(name: str) -> Callable[..., Completer]:
    # Lazy, so that a process which only answers never imports torch.
    if name == "fit_completer":
        from stencil_core.triples.fitting import fit_completer

        return fit_completer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
