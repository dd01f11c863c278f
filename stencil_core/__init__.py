"""Node vectors for heterogeneous graphs, learned without labels."""

from typing import TYPE_CHECKING

from stencil_core.config import Config
from stencil_core.errors import ConfigError, GraphError, MetapathError, StencilError
from stencil_core.graph.graph import Graph

if TYPE_CHECKING:
    from stencil_core.model.stencil import Stencil

__all__ = ["Config", "ConfigError", "Graph", "GraphError", "MetapathError", "Stencil", "StencilError"]


def __getattr__(name: str) -> type["Stencil"]:
    # Lazy, so that a process which only reads graphs never imports torch.
    if name == "Stencil":
        from stencil_core.model.stencil import Stencil

        return Stencil
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
