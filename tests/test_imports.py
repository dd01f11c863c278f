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


def test_the_help_imports_only_what_parses_the_command():
    assert not {"httpx", "numpy", "stencil_client"} & imported_by("import stencil_cli.main")


def test_a_question_to_a_server_imports_no_library_of_arrays_or_tables():
    modules = ", ".join(f"stencil_cli.{name}" for name in ("connection", "jobs", "label_sets", "recommending"))
    loaded = imported_by(f"from stencil_cli.main import stencil; stencil(); import {modules}")
    assert "httpx" in loaded
    assert not {"numpy", "pygments", "rich", "sqlalchemy", "stencil_core", "yaml"} & loaded
    assert "pyarrow" not in imported_by("import stencil_cli.labelling")


def test_the_api_imports_no_worker():
    assert "worker" not in imported_by("import app.main, stencil_cli.api, stencil_cli.startup")


def test_the_library_imports_nothing_of_the_service():
    assert not {"app", "fastapi", "pydantic", "sqlalchemy", "stencil_service"} & imported_by(
        "from stencil_core import Stencil"
    )
