import subprocess
import sys

import pytest


def imported_by(statement):
    code = f"import sys; {statement}; print(*sys.modules)"
    return set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())


@pytest.mark.parametrize("statement", ["import app.main, stencil_cli.serve", "import worker.local"])
def test_only_training_imports_torch(statement):
    assert "torch" not in imported_by(statement)


def test_the_tasks_of_a_worker_that_starts_without_torch_need_none():
    tasks = ", ".join(f"worker.tasks.{name}" for name in ("analyses.clusters", "analyses.inspections", "fit_forecast"))
    assert "torch" not in imported_by(f"import worker.runner.child, {tasks}")


def test_the_api_imports_no_worker():
    assert "worker" not in imported_by("import app.main, stencil_cli.api, stencil_cli.startup")


def test_the_library_imports_nothing_of_the_service():
    assert not {"app", "fastapi", "pydantic", "sqlalchemy", "stencil_service"} & imported_by(
        "from stencil_core import Stencil"
    )
