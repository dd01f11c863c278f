"""An API and one worker, on either database, which a test can pause, kill, back up and restore."""

import re
import sqlite3
import time
from contextlib import closing, contextmanager, suppress
from itertools import count

import psutil
import psycopg

from tests.processes import wait_for
from tests.services import Deployment, Service

UNFINISHED = "queued", "running"
# A killed worker's jobs are soon taken up again, however often that happens to one job.
_SETTINGS = {"lease_seconds": 4, "max_attempts": 100}


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    return False


class Stack(Deployment):
    """On SQLite, unless it is given `postgres` and `redis`."""

    def __init__(self, folder, postgres=None, redis=None):
        self._postgres, self._redis, self._numbers = postgres, redis, count()
        self.processes, self.first_workers = [], 1
        self.is_paused, self._held = False, None
        Service.__init__(self, folder, self._new_storage(folder))

    def _new_storage(self, folder):
        place = folder / f"storage-{next(self._numbers)}"
        if self._postgres is None:
            return {"data_dir": place, **_SETTINGS}
        servers = {"database_url": self._postgres.new_database(), "broker_url": self._redis.new_database()}
        return {**servers, "artifacts_url": str(place), **_SETTINGS}

    def command(self, *arguments):
        process = self.run(*arguments)
        assert process.popen.wait() == 0, process.output()

    def jobs_of(self, name):
        """Oldest first."""
        return self.get("/jobs", params={"name": name, "limit": 1000}).raise_for_status().json()["jobs"][::-1]

    def until_idle(self, name):
        wait_for(lambda: all(job["status"] not in UNFINISHED for job in self.jobs_of(name)), seconds=120)

    def pause(self):
        """Stops the worker between two transactions, since within one it would hold up the API too."""
        while not self.is_paused:
            self.is_paused = self._stop_worker() and self._is_database_free()
            if not self.is_paused:
                self.resume()
                time.sleep(0.02)

    def _stop_worker(self):
        """A signal takes a moment, in which a child may be forked. Gives False if a process will not stop."""
        for _ in range(50):
            family = self.workers[0].family()
            running = [process for process in family if _is_running(process)]
            # A fork that ended after they were listed, and before its parent was seen to stop, shows only now.
            if not running and set(self.workers[0].family()) <= set(family):
                return True
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            time.sleep(0.01)
        return False

    def resume(self):
        for process in self.workers[0].family():
            if process != self._held:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
        self.is_paused = False

    @contextmanager
    def paused(self):
        was_paused = self.is_paused
        self.pause()
        try:
            yield
        finally:
            if not was_paused:
                self.resume()

    def _is_database_free(self):
        if self._postgres:
            busy = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
                AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND state <> 'idle'"""
            with psycopg.connect(self.settings["database_url"]) as connection:
                return connection.execute(busy).fetchone() == (0,)
        (path,) = self.settings["data_dir"].glob("*.db")
        with closing(sqlite3.connect(path, timeout=0)) as connection, suppress(sqlite3.OperationalError):
            connection.execute("BEGIN IMMEDIATE")
            return True
        return False

    def hold(self, job_id):
        """Lets the worker run, but stops this job's process once it has one. Gives False if the job ended first."""
        while True:
            self.pause()
            job = self.job(job_id)
            if job["status"] not in UNFINISHED:
                self.resume()
                return False
            line = rf"job={job_id} attempt={job['attempts']} runs in process (\d+)"
            if job["status"] == "running" and (found := re.search(line, self.workers[0].output())):
                self._held = next((one for one in self.workers[0].family() if one.pid == int(found[1])), None)
            self.resume()
            if self._held:
                return True
            time.sleep(0.05)

    @property
    def is_holding(self):
        return self._held is not None

    def release(self):
        """Lets everything run."""
        self._held = None
        self.resume()

    def replace_worker(self, **settings):
        self.workers[0].kill()
        self.is_paused, self._held = False, None
        self.workers = self.add_workers(1, **settings)

    def back_up(self):
        folder = self.folder / f"copy-{next(self._numbers)}"
        self.command("backup", folder)
        return folder

    def restore(self, backup):
        """Moves to new storage, and leaves the old behind."""
        for process in self.api, *self.workers:
            process.kill()
        self.__dict__.pop("_store", None)
        self.settings = self._new_storage(self.folder)
        self.command("restore", backup)
        self.api = self.run("api", "--port", self.port)
        self.replace_worker()
        self.api.wait_until(self.is_up)
