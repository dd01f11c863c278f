"""The compose file, as far as it can be tested with no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.processes import Process
from tests.servers import Postgres, Redis, program
from tests.services import Service, environment, refusal, small_job

ROOT = Path(__file__).parent.parent


def compose_config(folder, *options):
    command = [program("docker-compose"), *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    for name in "docker-compose.yml", "Makefile":
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


@pytest.fixture
def services(folder):
    subprocess.run(["make", ".env"], cwd=folder, check=True, capture_output=True)
    ended = compose_config(folder, "--profile", "gpu")
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)["services"]


def test_there_are_no_default_secrets(folder):
    ended = compose_config(folder)
    assert ended.returncode != 0
    assert "make .env" in ended.stderr


def test_only_the_api_is_published(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]


def test_every_service_is_pinned_unprivileged_and_checked(services):
    stages = (ROOT / "docker/Dockerfile").read_text().split("\nFROM ")
    for name, service in services.items():
        if "image" in service:
            assert re.search(r":\d+\.\d+\.\d+", service["image"])
            assert service["user"] != "root"
        else:
            assert any(
                stage.startswith(f"base AS {service['build']['target']}\n") and "\nUSER " in stage for stage in stages
            )
        assert "healthcheck" in service or name == "migrate"


def test_the_gpu_worker_is_behind_its_flag_and_needs_a_gpu(folder, services):
    assert set(services) - set(json.loads(compose_config(folder).stdout)["services"]) == {"worker-gpu"}
    assert services["worker-gpu"]["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
    assert services["worker-gpu"]["environment"]["STENCIL_DEVICE"] == "cuda"


def test_the_api_group_is_the_dependencies_less_what_only_other_commands_need():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    everything, api = set(project["project"]["dependencies"]), set(project["dependency-groups"]["api"])
    assert api < everything
    left_out = {requirement.partition(">")[0] for requirement in everything - api}
    assert left_out == {
        "filelock",
        "httpx",
        "pymysql",
        "rich",
        "scikit-learn",
        "threadpoolctl",
        "torch",
        "torch-geometric",
    }
    hidden = "import sys; sys.modules.update(dict.fromkeys(['filelock', 'httpx', 'sklearn', 'torch']))"
    modules = "app.main, stencil_cli.api, stencil_cli.main, stencil_cli.startup, stencil_cli.worker"
    subprocess.run([sys.executable, "-c", f"{hidden}; import {modules}"], check=True)


def test_the_images_are_given_every_package_of_the_wheel():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert {f"!{package}" for package in wheel["packages"]} <= set((ROOT / ".dockerignore").read_text().split())


def test_the_stack_runs_from_the_commands_and_settings_that_the_file_names(folder, services):
    with ExitStack() as running:
        postgres = running.enter_context(Postgres(*services["postgres"]["command"][1:]))
        redis = running.enter_context(Redis(*services["redis"]["command"][1:]))
        postgres.new_database(services["postgres"]["environment"]["POSTGRES_USER"])
        api = Service(folder, {})
        here = {
            "@postgres:5432": f"@127.0.0.1:{postgres.port}",
            "@redis:6379": f"@127.0.0.1:{redis.port}",
            services["api"]["volumes"][0]["target"]: str(folder / "artifacts"),
            r"^0\.0\.0\.0$": "127.0.0.1",
            r"\b8000\b": str(api.port),
        }

        def moved(text):
            for there, local in here.items():
                text = re.sub(there, local, text)
            return text

        def start(name, command, **variables):
            variables |= {key: moved(value) for key, value in services[name]["environment"].items()}
            variables["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), str(program("postgres").parent)])
            process = Process(map(moved, command), folder / f"{name}.log", env=environment({}) | variables, cwd=folder)
            running.callback(process.kill)
            return process

        def is_healthy(name, *options):
            check = [*services[name]["healthcheck"]["test"][1:], *options]
            return start(name, check, PGPORT=str(postgres.port)).popen.wait() == 0

        assert start("migrate", services["migrate"]["command"]).popen.wait() == 0
        assert not is_healthy("worker")
        server, _ = (start(name, services[name]["command"]) for name in ("api", "worker"))
        server.wait_until(api.is_up)
        assert api.get("/jobs").status_code == 401
        api.client.headers["Authorization"] = f"Bearer {services['api']['environment']['STENCIL_API_KEYS']}"
        assert len(api.export(api.train(small_job())).splitlines()) == 60
        assert all(map(is_healthy, ["postgres", "api", "worker"]))
        secrets = [line.partition("=")[2] for line in (folder / ".env").read_text().splitlines()]
        assert not [log.name for log in folder.glob("*.log") for secret in secrets if secret in log.read_text()]


@pytest.mark.parametrize("command", ["api", "worker"])
def test_a_part_does_not_start_before_the_migration(tmp_path, postgres, command):
    options = ["--port", 0] if command == "api" else []
    assert "stencil migrate" in refusal(command, *options, data_dir=tmp_path, database_url=postgres.new_database())
