from pathlib import Path

import worker.tasks


def test_each_task_that_can_be_run_is_a_kind_that_workers_take():
    folder = Path(worker.tasks.__file__).parent
    runnable = [path for path in folder.rglob("*.py") if "\ndef run(" in path.read_text()]
    modules = {".".join(["worker", "tasks", *path.relative_to(folder).with_suffix("").parts]) for path in runnable}
    assert modules == set(worker.tasks.KINDS)
