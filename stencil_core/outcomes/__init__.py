"""Answers questions about the future from a graph's dated rows. Nothing here needs torch.

A `History` gives the rows as of any moment. An `Outcome`, or the user's `DatedExamples`, says what to predict.
`fit_forecaster` chooses the inputs, backtests a model on the latest examples, and gives a `Forecaster`.
"""

from stencil_core.outcomes.examples import DatedExamples
from stencil_core.outcomes.fitting import fit_forecaster
from stencil_core.outcomes.forecaster import Forecaster
from stencil_core.outcomes.history import History
from stencil_core.outcomes.outcome import Outcome

__all__ = ["DatedExamples", "Forecaster", "History", "Outcome", "fit_forecaster"]
