"""Checks a GPU machine: the `gpu` tests, then real jobs beside the CPU's. Run it as `python -m benchmarks.gpu`."""
