import subprocess

import jsonschema_rs

from app.main import create_app
from stencil_service.settings import Settings
from stencil_service.store.store import Store
from tests.services import STENCIL, Deployment, small_job


def test_every_route_has_a_summary_examples_that_fit_and_its_errors(tmp_path):
    schema = create_app(Store(Settings(data_dir=tmp_path))).openapi()
    for path, operations in schema["paths"].items():
        for operation in operations.values():
            assert not operation["summary"].istitle() or " " not in operation["summary"], path
            assert path == "/health" or any(status >= "400" for status in operation["responses"])
            assert all("example" in one for one in operation.get("parameters", []) if one.get("required")), path
            answers = [response for status, response in operation["responses"].items() if status < "204"]
            for message in filter(None, [operation.get("requestBody"), *answers]):
                media_type, content = next(iter(message["content"].items()))
                assert "example" in content or media_type == "multipart/form-data", path
                if media_type == "application/json":
                    jsonschema_rs.validate(content["schema"] | {"components": schema["components"]}, content["example"])


def test_schemathesis_finds_no_server_error(tmp_path, postgres, redis, pytestconfig):
    # On Postgres, which refuses more kinds of value than SQLite does.
    with Deployment(tmp_path, postgres, redis, tmp_path / "artifacts") as service:
        job_id = service.train(small_job())
        service.put("/names/default", json={"job": job_id}).raise_for_status()
        service.workers[0].kill()
        # Real ids, so that requests get past the look-up.
        real = {"path.job_id": job_id, "path.node": "p0", "query.source": "p0"}
        lines = (f'"{name}" = "{value}"' for name, value in real.items())
        (tmp_path / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))
        examples = 20 if pytestconfig.getoption("long") else 6
        options = "--checks=not_a_server_error", "--phases=examples,fuzzing", f"--max-examples={examples}", "--seed=0"
        command = [STENCIL.with_name("schemathesis"), "run", f"http://127.0.0.1:{service.port}/openapi.json", *options]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout
    assert "Traceback" not in service.api.output()
