"""Runs the tests that are marked `gpu`."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]

_MARK = re.compile(r"\bmark\.gpu\b|^\s*@gpu\b", re.MULTILINE)
_SHOWN_LINES = 80


def marked_files() -> list[Path]:
    """Found by their text, since collecting the other files would import packages that a GPU machine may lack."""
    return [path for path in sorted(ROOT.glob("tests/**/test_*.py")) if _MARK.search(path.read_text())]


def run_marked_tests(*, has_card: bool) -> str:
    """Returns pytest's summary."""
    files = marked_files()
    if not files:
        raise RuntimeError(f"No file under {ROOT / 'tests'} has a test that is marked `gpu`.")
    command = [sys.executable, "-m", "pytest", "-m", "gpu", "-q", "--tb=short", "--color=no", *map(str, files)]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with subprocess.Popen(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
    ) as tests:
        try:
            output, _ = tests.communicate()
        finally:
            # If time ran out, what the tests started must not stay on the card.
            with suppress(ProcessLookupError):
                os.killpg(tests.pid, signal.SIGKILL)
    lines = output.strip().splitlines()
    ending = "\n".join(lines[-_SHOWN_LINES:])
    if tests.returncode != 0:
        raise RuntimeError(f"pytest ended with code {tests.returncode}.\n{ending}")
    summary = next(line for line in reversed(lines) if re.search(r"\d+ (passed|skipped)", line))
    if has_card and "passed" not in summary:
        raise RuntimeError(f"This machine has a card, but the tests were skipped.\n{ending}")
    return summary
