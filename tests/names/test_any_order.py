"""A name serves what a plain model says, whatever is done to it. docs/deployment.md tells how to run it for longer."""

import inspect
import os
import sys
import traceback
from collections import Counter
from random import Random

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import rule, run_state_machine_as_test

from tests.names.machine import RANDOM, NameMachine

RUNS, SEED = int(os.environ.get("NAMES_RUNS", 0)), int(os.environ.get("NAMES_SEED", 0))

MIX = """
    upload retrain retrain update update extend forget forget cancel put_labels patch_labels delete_labels pin pin
    unpin unpin delete_earlier_job delete_head pause_worker pause_worker hold_training work_a_little work_a_little
"""


def take_step(machine, name, rng):
    step = getattr(machine, name)
    arguments = [rng] if inspect.signature(step).parameters else []
    step(*arguments)
    machine.check()


@pytest.mark.long("sqlite")
def test_a_tour_of_every_operation(stack):
    """A short random run might miss any one of them."""
    machine, rng = NameMachine(stack, restarts=2), Random(1)
    tour = """
        put_labels pause_worker forget retrain hold_training update work_a_little work_a_little patch_labels
        delete_earlier_job pause_worker extend update cancel upload forget back_up kill_worker settle
        restore settle pin unpin pin update settle unpin delete_labels extend delete_head
    """
    for step in tour.split():
        before = machine.done.total()
        take_step(machine, step, rng)
        assert machine.done.total() > before or step in ("work_a_little", "hold_training"), f"{step} did nothing"
    machine.settle()


@pytest.mark.long("postgres")
def test_any_order_of_operations(stack):
    done = Counter()

    class Machine(NameMachine):
        def __init__(self):
            super().__init__(stack, restarts=2 if RUNS else 0)

        def teardown(self):
            super().teardown()
            done.update(self.done)
            if isinstance(sys.exception(), Exception):
                traceback.print_exc()  # if it does not happen again, Hypothesis says only that the test is flaky
            else:
                self.settle()

    class LongMachine(Machine):
        @rule(rng=RANDOM)
        def mix(self, rng):
            """Hypothesis turns many rules off for each run, though faults tend to need several kinds of step."""
            for step in rng.choices(MIX.split(), k=5):
                take_step(self, step, rng)

    # A real service is too slow to shrink a failure against. The first run is the simplest, and does next to nothing.
    options = settings(
        max_examples=1 + (RUNS or 1),
        stateful_step_count=50 if RUNS else 25,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(SEED)(LongMachine if RUNS else Machine), settings=options)
    print(f"Seed {SEED}: {done.total()} operations: {dict(done)}")
