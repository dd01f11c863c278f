"""The memory and time that a job will take on two CPU cores or a GPU, from sizes alone.

    memory = the process + max over phases of (the graph + the phase's arrays)
    seconds = Σ over phases and kinds of work of (units of work · seconds for one)

Each phase counts the arrays and products that `stencil_core.model` makes in it, at the sizes in `tuning.model`, and
`tuning.costs` prices them. `benchmarks/choosing.py` holds the result against real runs.
"""

from stencil_core.graph.forecast.job import Forecast, forecast, largest_cost

__all__ = ["Forecast", "forecast", "largest_cost"]
