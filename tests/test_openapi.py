import subprocess

from tests.services import STENCIL, Deployment, small_job


def test_schemathesis_finds_no_server_error(tmp_path, postgres, redis):
    # On Postgres, which refuses more kinds of value than SQLite does.
    with Deployment(tmp_path, postgres, redis, tmp_path / "artifacts") as service:
        job_id = service.train(small_job())
        service.put("/names/default", json={"job": job_id}).raise_for_status()
        service.workers[0].kill()
        # Real ids, so that requests get past the look-up.
        (tmp_path / "schemathesis.toml").write_text(f'[parameters]\n"path.job_id" = "{job_id}"\n"path.node" = "p0"')
        options = "--checks=not_a_server_error", "--phases=examples,fuzzing", "--max-examples=20", "--seed=0"
        command = [STENCIL.with_name("schemathesis"), "run", f"http://127.0.0.1:{service.port}/openapi.json", *options]
        ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stdout
    assert "Traceback" not in service.api.output()
