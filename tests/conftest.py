import os

from hypothesis import settings

# Test processes share the cores, and threads that spin while they wait would starve one another.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")
