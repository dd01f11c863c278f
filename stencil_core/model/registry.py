"""The methods, by the names that files store them under."""

from collections.abc import Callable
from typing import NamedTuple

import torch

from stencil_core.config import Config
from stencil_core.errors import StencilError, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model.method import Fitting, Network
from stencil_core.tuning.model import Recipe


class Method(NamedTuple):
    fitting: Callable[[Graph, list[View], Config, torch.device, Recipe], Fitting]
    network: type[Network]


def method_named(name: str) -> Method:
    """Each is imported when it is asked for, so that a process loads PyG only for a method that stands on it."""
    match name:
        case "residual":
            from stencil_core.model.residual.fitting import ResidualFitting
            from stencil_core.model.residual.network import ResidualNetwork

            return Method(ResidualFitting, ResidualNetwork)
        case "agreement":
            from stencil_core.model.agreement.fitting import AgreementFitting
            from stencil_core.model.agreement.network import AgreementNetwork

            return Method(AgreementFitting, AgreementNetwork)
        case "paper":
            from stencil_core.model.paper.fitting import PaperFitting
            from stencil_core.model.paper.network import PaperNetwork

            return Method(PaperFitting, PaperNetwork)
        case "profile":
            from stencil_core.model.profiles import ProfileFitting, ProfileNetwork

            return Method(ProfileFitting, ProfileNetwork)
    raise StencilError(f"This file is from the method {quote(name)}, which this release lacks. Upgrade Stencil.")
