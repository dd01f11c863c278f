"""LightGBM's boosted trees, kept as text, so that they are stored with no pickle."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_ROWS_FOR_THREADS = 2000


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
    ) -> Self:
        """With `offsets`, the trees learn what to add to those, and their raw score does not include them."""
        import lightgbm  # which takes a second, and most processes never need

        settings = settings | {"verbose": -1, "seed": 0, "deterministic": True, "force_col_wise": True}
        data = lightgbm.Dataset(inputs, values, weight=weights, init_score=offsets, params=settings)
        return cls(lightgbm.train(settings, data).model_to_string())

    def predict(self, inputs: NDArray[Any], **options: Any) -> NDArray[Any]:
        threads = 0 if len(inputs) >= _ROWS_FOR_THREADS else 1
        return np.asarray(self._booster.predict(inputs, num_threads=threads, **options))

    @property
    def gains(self) -> NDArray[np.float64]:
        return np.asarray(self._booster.feature_importance("gain"))

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text}

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text)
