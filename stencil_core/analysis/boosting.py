"""LightGBM's boosted trees, kept as text, so that they are stored with no pickle.

On macOS, LightGBM loads Homebrew's OpenMP, while torch and Faiss each bring their own, and two in one process crash
it. So there, LightGBM is loaded only in a helper process.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from stencil_core import system
from stencil_core.analysis.helper_process import HelperProcess
from stencil_core.errors import StencilError

T = TypeVar("T")

_ROWS_FOR_THREADS = 2000
_BOOSTERS_IN_HELPER = 16

_helper = HelperProcess()


class Validation(NamedTuple):
    inputs: NDArray[Any]
    values: NDArray[Any]
    weights: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Trees:
    text: str
    """LightGBM's own format."""

    @classmethod
    def fit(
        cls,
        inputs: NDArray[Any],
        values: NDArray[Any],
        weights: NDArray[Any],
        settings: dict[str, Any],
        offsets: NDArray[Any] | None = None,
        validation: Validation | None = None,
    ) -> Self:
        """With `offsets`, the trees learn what to add to those, and their raw score does not include them.

        `validation` is what the setting `early_stopping_round` watches.
        """
        arguments = inputs, values, weights, settings, offsets, validation
        return cls(_helper.call(_alone, _fit, *arguments) if system.IS_MACOS else _fit(*arguments))

    def predict(self, inputs: NDArray[Any], **options: Any) -> NDArray[Any]:
        threads = 0 if len(inputs) >= _ROWS_FOR_THREADS else 1
        return self._ask("predict", data=inputs, num_threads=threads, **options)

    @property
    def gains(self) -> NDArray[np.float64]:
        return self._ask("feature_importance", importance_type="gain")

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    def _ask(self, method: str, **arguments: Any) -> NDArray[Any]:
        if system.IS_MACOS:
            return _helper.call(_alone, _ask_by_text, self.text, method, arguments)
        return np.asarray(getattr(self._booster, method)(**arguments))

    @cached_property
    def _booster(self) -> Any:
        return _load(self.text)


def _fit(
    inputs: NDArray[Any],
    values: NDArray[Any],
    weights: NDArray[Any],
    settings: dict[str, Any],
    offsets: NDArray[Any] | None,
    validation: Validation | None,
) -> str:
    import lightgbm  # which takes a second, and most processes never need

    settings = settings | {"verbose": -1, "seed": 0, "deterministic": True, "force_col_wise": True}
    data = lightgbm.Dataset(inputs, values, weight=weights, init_score=offsets, params=settings)
    watched = []
    if validation:
        watched.append(data.create_valid(validation.inputs, validation.values, weight=validation.weights))
    return lightgbm.train(settings, data, valid_sets=watched).model_to_string()


def _load(text: str) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text)


# In the helper process

_load_once = lru_cache(_BOOSTERS_IN_HELPER)(_load)


def _ask_by_text(text: str, method: str, arguments: dict[str, Any]) -> NDArray[Any]:
    return np.asarray(getattr(_load_once(text), method)(**arguments))


def _alone(function: Callable[..., T], *args: object) -> T:
    """LightGBM would import scikit-learn, which has an OpenMP too. Its own error would import it in the caller."""
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return function(*args)
    except MemoryError:
        raise
    except Exception as error:
        mend = "Install OpenMP: brew install libomp" if "libomp" in str(error) else "Check its inputs."
        raise StencilError(f"LightGBM failed with {type(error).__name__}: {str(error)[:300]}. {mend}") from None
