"""The memory and time that a job will take on two CPU cores or a GPU, from a few of its sizes.

Each is a sum of sizes times prices. `sizes.py` measures the sizes, and `tuning.costs` has the prices, which were fitted
to real runs. `benchmarks/choosing.py` holds the result against such runs.
"""

from stencil_core.graph.forecast.job import Forecast, forecast, largest_cost

__all__ = ["Forecast", "forecast", "largest_cost"]
