"""The keys of model and checkpoint files. Each table goes from a stored key to the attribute that it holds.

The left sides are the format: users' files have them, so they never change. `{n}` numbers a node type, a view or a
parameter. Under `config` stand the public names of `Config`.
"""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, Final, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.archive import ALIGNMENT, Arrays

Keys: TypeAlias = Mapping[str, str]

VERSION = 4
"""4 added `method` and `feature_paths` to a model and packed its ids, and gave `method` and `graph` to checkpoints."""
OLDEST_VERSION = 3
METHODS_OF_VERSION_3 = {"default": "agreement", "fast": "agreement", "paper": "paper"}

_SEMANTIC_ATTENTION = {
    "semantic_attention.weight": "semantic_attention.weight",
    "semantic_attention.bias": "semantic_attention.bias",
    "semantic_attention.query": "semantic_attention.query",
}


class ModelKeys:
    HEADER: Final[Keys] = {
        "method": "method",
        "metapaths": "metapaths",
        "config": "options",
        "used": "view_numbers",
        "losses": "losses",
        "warnings": "warnings",
        "network": "network",  # which holds the method's own header
    }
    READOUT: Final[Keys] = {
        "frozen.weights": "weights",
        "frozen.centre": "centre",
        "frame.view_means": "view_means",
        "frame.rotation": "rotation",
    }

    AGREEMENT_HEADER: Final[Keys] = {"drop_own_share": "remove_self_loops"}
    IDS_OF_VERSION_3: Final = "ids"
    """In the header. Later ones have the arrays that a graph has."""
    RETIRED: Final = "retired"
    AGREEMENT: Final[Keys] = {"frozen.own_map": "own_map", "frozen.messages": "hidden", "frozen.view_maps": "view_maps"}
    INPUTS_HEADER: Final[Keys] = {"widths": "widths", "feature_paths": "stored_paths"}
    """By node type. A path is a list of `[source type, target type, relation, direction]`."""
    INPUTS: Final[Keys] = {"frozen.feature_mean": "mean"}
    SCALER: Final[Keys] = {
        "numbers{n}.columns": "columns",
        "numbers{n}.median": "median",
        "numbers{n}.scale": "scale",
        "numbers{n}.gain": "inverse_std",
    }
    TFIDF: Final[Keys] = {"words{n}.columns": "columns", "words{n}.typical": "mean_count", "words{n}.rarity": "idf"}
    COMPONENTS: Final[Keys] = {"axes{n}.number_axes": "numeric_components", "axes{n}.word_axes": "word_components"}

    RESIDUAL_HEADER: Final[Keys] = {"relations": "steps"}
    """The residual method stores its head as the agreement method does, and these beside it."""
    RESIDUAL: Final[Keys] = {
        "head.view_weights": "view_weights",
        "head.view_means": "view_means",
        "head.own_mean": "own_mean",
        "residual.quantiles": "quantiles",
        "residual.features": "features",
        "residual.unlinked_features": "unlinked_features",
        "residual.degrees": "degrees",
        "residual.messages": "messages",
        "residual.head": "head",
        "residual.shift": "shift",
        "residual.weight": "weight",
    }

    PROFILE_HEADER: Final[Keys] = {"relations": "steps"}
    """The profile method stores its inputs as the agreement method does, and these beside them."""
    PROFILE: Final[Keys] = {"profile.mean": "mean", "profile.projection": "projection"}

    PAPER_HEADER: Final[Keys] = {"ids_digest": "ids_digest"}
    PAPER_SCALING: Final[Keys] = {"scale": "scale", "shift": "shift"}

    @staticmethod
    def paper_encoder(views: int) -> Keys:
        return prefixed("encoder.", CheckpointKeys.paper_weights(views))


class CheckpointKeys:
    HEADER: Final[Keys] = {"method": "method", "metapaths": "metapaths", "config": "options", "graph": "fingerprint"}
    PROGRESS: Final[Keys] = {"losses": "losses", "batch_size": "batch_size"}
    OPTIMIZER: Final[Keys] = {
        "optimizer{n}.exp_avg": "exp_avg",
        "optimizer{n}.exp_avg_sq": "exp_avg_sq",
        "optimizer{n}.step": "step",
    }
    # A method's weights are stored under each of these prefixes. Their order numbers them for the optimiser.
    CURRENT, AVERAGE = "encoder.", "average."
    AGREEMENT_WEIGHTS: Final[Keys] = {
        "correction": "correction",
        "node_attention": "node_attention",
        **_SEMANTIC_ATTENTION,
    }

    @staticmethod
    def paper_weights(views: int) -> Keys:
        keys = {f"projections.{n}": f"projections.{n}" for n in range(views)}
        for n in range(views):
            keys[f"node_attention.{n}.own"] = f"node_attention.{n}.att_dst"
            keys[f"node_attention.{n}.other"] = f"node_attention.{n}.att_src"
        return keys | _SEMANTIC_ATTENTION


def prefixed(prefix: str, keys: Keys) -> Keys:
    return {prefix + key: attribute for key, attribute in keys.items()}


def values_of(owner: object, keys: Keys, n: int = 0) -> dict[str, Any]:
    """The owner's attributes, by stored key."""
    return {key.format(n=n): attrgetter(attribute)(owner) for key, attribute in keys.items()}


def arrays_of(owner: object, keys: Keys, n: int = 0) -> Arrays:
    """As `values_of`, for arrays and tensors. One that is None is left out."""
    values = {key: value for key, value in values_of(owner, keys, n).items() if value is not None}
    return {key: value.detach().cpu().numpy() if isinstance(value, Tensor) else value for key, value in values.items()}


def fields_in(stored: Mapping[str, Any], keys: Keys, n: int = 0) -> dict[str, Any]:
    """What is stored under any of the keys, by attribute."""
    return {attribute: stored[key.format(n=n)] for key, attribute in keys.items() if key.format(n=n) in stored}


def tensors_in(arrays: Arrays, keys: Keys, device: torch.device, n: int = 0) -> dict[str, Tensor]:
    """As `fields_in`, for tensors on the device."""
    return {attribute: _tensor_of(array, device) for attribute, array in fields_in(arrays, keys, n).items()}


def _tensor_of(array: NDArray[Any], device: torch.device) -> Tensor:
    """On the CPU a mapped array stays in place. Others are copied to be aligned like it, as BLAS rounds by alignment.

    One call here always shares and the other always copies. What `torch.asarray` does differs between releases.
    """
    if device.type == "cpu" and array.ctypes.data % ALIGNMENT == 0:
        return torch.from_numpy(array)
    return torch.tensor(array, device=device)
