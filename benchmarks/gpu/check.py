"""Runs the steps in turn, and goes on after a fault, so that one run shows them all."""

import textwrap
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from benchmarks.gpu.card import card_names
from benchmarks.gpu.deadline import Deadline
from benchmarks.gpu.driver import Driver
from benchmarks.gpu.marked import run_marked_tests
from benchmarks.gpu.rows import Row
from benchmarks.gpu.steps import Step
from benchmarks.service import running_service
from benchmarks.timing import report

T = TypeVar("T")

_STEP_SECONDS = 180
_CHORE_SECONDS = 30
_LOG_LINES = 40


class Check:
    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        self.cards: list[str] = []
        self.tests = "not run"
        self.rows: list[Row] = []
        self.faults: list[str] = []

    def find_cards(self) -> None:
        self.cards = self._attempt("the card", _CHORE_SECONDS, card_names) or []

    def run_tests(self) -> None:
        report.note("The `gpu` tests")
        tests = partial(run_marked_tests, has_card=bool(self.cards))
        self.tests = self._attempt("the `gpu` tests", _STEP_SECONDS, tests) or "failed"

    def run_steps(self, steps: Mapping[str, Step], **settings: str) -> None:
        """On a service of their own, for which `settings` are environment variables."""
        with ExitStack() as stack:
            service = self._attempt(
                f"the service for {', '.join(steps)}",
                _STEP_SECONDS,
                lambda: stack.enter_context(running_service(settings=settings)),
            )
            if service is None:
                return
            driver = Driver(service, has_card=bool(self.cards))
            for name, step in steps.items():
                self._run_step(name, step, driver)

    def _run_step(self, name: str, step: Step, driver: Driver) -> None:
        def work() -> None:
            driver.clear()
            for row in step(driver):
                self.rows.append(row)
                driver.faults += row.faults()

        report.note(f"Step: {name}")
        earlier_faults, earlier_log = len(self.faults), len(driver.log())
        self._attempt(name, _STEP_SECONDS, work)
        self.faults += [f"{name}: {fault}" for fault in driver.faults]
        driver.faults.clear()
        if len(self.faults) > earlier_faults:
            self.faults[-1] += _ending(driver.log()[earlier_log:])

    def _attempt(self, name: str, seconds: float, work: Callable[[], T]) -> T | None:
        try:
            with self._deadline.limit(seconds):
                return work()
        except (Exception, SystemExit) as error:  # the second, from a service that does not start
            self.faults.append(f"{name}: {type(error).__name__}: {error}")
            return None


def _ending(log: str) -> str:
    # The check's own polling would crowd out all else.
    lines = [line for line in log.splitlines() if '"GET /' not in line][-_LOG_LINES:]
    if not lines:
        return ""
    return "\n  The service's log ends:\n" + textwrap.indent("\n".join(lines), "    ")
