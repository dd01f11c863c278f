"""Real Postgres, MySQL, Redis, S3 and nginx servers on loopback. `make servers` installs them."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path
from uuid import uuid4

import httpx
import psycopg
import pymysql
import pytest
import redis
import s3fs

from tests.processes import Process, free_port

# Postgres refuses to run as root.
UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}


def program(name):
    path = Path(os.environ.get("STENCIL_TEST_SERVERS", ".servers"), "bin", name).absolute()
    return path if path.exists() else pytest.skip(f"{name} is not installed; `make test` does that")


class Server:
    def __init__(self, *arguments):
        self.arguments, self.port = arguments, free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="stencil-test-"))
        if UNPRIVILEGED:
            shutil.chown(self.folder, **UNPRIVILEGED)
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        shutil.rmtree(self.folder)

    def start(self):
        self.process = Process(self.command(), self.folder / "log", cwd=self.folder, **UNPRIVILEGED)
        self.process.wait_until(self.answers)

    def stop(self, number=signal.SIGINT):
        self.process.popen.send_signal(number)
        self.process.popen.wait(60)


class Postgres(Server):
    def command(self):
        if not (self.folder / "data").exists():
            create = [program("initdb"), "data", "--username=stencil", "--encoding=UTF8", "--no-locale", "--no-sync"]
            subprocess.run(create, cwd=self.folder, check=True, capture_output=True, **UNPRIVILEGED)
        return [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F", *self.arguments]

    def url(self, database):
        return f"postgresql://stencil@127.0.0.1:{self.port}/{database}"

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False

    def new_database(self, name=None, template="template1"):
        name = name or f"test_{uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)


class MySql(Server):
    # Small, and with no waiting for the disk.
    OPTIONS = (
        *("--no-defaults", "--performance-schema=OFF", "--skip-log-bin", "--innodb-buffer-pool-size=32M"),
        *("--innodb-doublewrite=OFF", "--innodb-flush-method=nosync", "--innodb-flush-log-at-trx-commit=0"),
        *("--innodb-redo-log-capacity=32M", "--innodb-use-native-aio=OFF"),
    )

    def command(self):
        command = [program("mysqld"), *self.OPTIONS, f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        if not (self.folder / "data").exists():
            create = [*command, "--initialize-insecure"]
            subprocess.run(create, cwd=self.folder, check=True, capture_output=True, **UNPRIVILEGED)
        address = "--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket", "--mysqlx=OFF"
        return [*command, *address, *self.arguments]

    def url(self, database, user="root"):
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", ssl_disabled=True)

    def answers(self):
        with suppress(pymysql.OperationalError), self.connect():
            return True
        return False

    def new_database(self):
        name = f"test_{uuid4().hex}"
        with self.connect() as connection:
            connection.query(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis(Server):
    numbers = count()

    def command(self):
        address = "--bind", "127.0.0.1", "--port", self.port
        return [program("redis-server"), *address, "--save", "", "--databases", 100, *self.arguments]

    def answers(self):
        return "Ready to accept connections" in self.process.output().rpartition("Redis is starting")[2]

    def new_database(self):
        return f"redis://127.0.0.1:{self.port}/{next(self.numbers)}"

    @staticmethod
    def connect(url):
        return redis.Redis.from_url(url)


class ObjectStore(Server):
    def __enter__(self):
        self.variables = pytest.MonkeyPatch()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        for name, value in {
            "ENDPOINT_URL": self.endpoint,
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
        }.items():
            self.variables.setenv(f"AWS_{name}", value)
        self.variables.setenv("AWS_EC2_METADATA_DISABLED", "true")
        return super().__enter__()

    def __exit__(self, *_):
        super().__exit__()
        self.variables.undo()

    def command(self):
        parts = "master.port", "volume.port", "filer.port"
        ports = [f"-{name}={free_port()}" for name in (*parts, *(f"{part}.grpc" for part in (*parts, "s3.port")))]
        options = "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"
        sizes = "-volume.max=200", "-master.volumeSizeLimitMB=64"
        return [program("weed"), "server", "-dir=.", "-s3", f"-s3.port={self.port}", *ports, *options, *sizes]

    def answers(self):
        with suppress(httpx.TransportError):
            return bool(httpx.get(self.endpoint, trust_env=False))
        return False

    def new_bucket(self):
        s3fs.S3FileSystem(skip_instance_cache=True).mkdir(bucket := uuid4().hex)
        return f"s3://{bucket}/stencil"


class Nginx(Server):
    """A reverse proxy, with its default buffering, to the port that it is given."""

    PREFIX = "/tools/stencil/"

    def command(self):
        temporary = (f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        passing = f"proxy_pass http://127.0.0.1:{self.arguments[0]}/; proxy_set_header Host $http_host;"
        server = f"server {{ listen 127.0.0.1:{self.port}; location {self.PREFIX} {{ {passing} }} }}"
        config = f"daemon off; pid pid; events {{}} http {{ access_log off; {' '.join(temporary)} {server} }}"
        (self.folder / "nginx.conf").write_text(config)
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]

    def answers(self):
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{self.port}{self.PREFIX}health", trust_env=False).is_success
        return False
