"""Two workers under mixed traffic and seeded faults. docs/deployment.md tells how to run it for longer."""

import os
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from tests.processes import Process, wait_for
from tests.servers import ObjectStore, Postgres, Redis
from tests.services import STENCIL, Deployment, LocalService, environment
from tests.soak.faults import Faults
from tests.soak.ledger import NAME, Ledger, held_by
from tests.soak.traffic import UNFINISHED, Traffic

SECONDS, SEED = float(os.environ.get("SOAK_SECONDS", 35)), int(os.environ.get("SOAK_SEED", 0))
READERS, POOLED_CONNECTIONS = 3, 8
BACKUP_SECONDS = 120  # between two backups, so a short run makes none


@pytest.fixture
def faults(tmp_path):
    with ExitStack() as running:
        postgres, redis, object_store = (running.enter_context(kind()) for kind in (Postgres, Redis, ObjectStore))
        settings = {"lease_seconds": 8, "checkpoint_seconds": 0.5, "hnsw_min_rows": 100, "cache_bytes": "4MiB"}
        settings["max_attempts"] = 10  # the ledger counts on each of its jobs
        stack = Deployment(tmp_path, postgres, redis, object_store.new_bucket(), workers=2, **settings)
        yield Faults(running.enter_context(stack), postgres, redis, object_store, random.Random(SEED))


def drained(traffic):
    """Lets every job end, deletes everything, and gives what is then in use."""
    stack = traffic.stack
    wait_for(lambda: all(job["status"] not in UNFINISHED for job in traffic.jobs()), seconds=600)
    traffic.ledger.check()
    traffic.ledger.unpin(None)
    traffic.ledger = Ledger(traffic)
    for job in traffic.jobs():
        traffic.delete(job["id"])
    for graph in traffic.send("GET", "/graphs?limit=1000").json()["graphs"]:
        traffic.send("DELETE", f"/graphs/{graph['id']}")
    with psycopg.connect(stack.settings["database_url"], autocommit=True) as connection:
        # An upload that was cut off is cleared away after an hour.
        connection.execute("UPDATE cleanups SET due = 0 WHERE kind = 'graph'")
        wait_for(lambda: all(len(process.family()) <= 3 for process in (stack.api, *stack.workers)))
        contents = stack.settled_contents()
        others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        (connections,) = connection.execute(others).fetchone()
    lasting = {"API": stack.api, "worker": stack.workers[1]}
    megabytes = {name: sum(p.memory_full_info().uss for p in one.family()) // 10**6 for name, one in lasting.items()}
    return contents, connections, megabytes


def back_up(traffic, folder):
    """Gives the folder, and the slice of the ledger's states that it may hold."""
    first = max(len(traffic.ledger.states) - 1, 0)
    backup = traffic.stack.run("backup", folder)
    assert backup.popen.wait() == 0, backup.output()
    return folder, slice(first, len(traffic.ledger.states) + 2)  # a step under way has up to two


def assert_restores(backup, states):
    """On one machine, where its unfinished jobs must all be done."""
    home = backup.with_name(f"{backup.name}-restored")
    home.mkdir()
    local = LocalService(home)
    restore = Process([STENCIL, "restore", backup], home / "restore.log", env=environment(local.settings))
    assert restore.popen.wait() == 0, restore.output()
    with local:
        wait_for(lambda: all(job["status"] not in UNFINISHED for job in local.get("/jobs?limit=1000").json()["jobs"]))
        head = local.get(f"/names/{NAME}/history").json()["head"]
        assert held_by(local.client.request, head) in states


def soak(traffic, faults, seconds):
    """Gives the faults that it made, by kind, and the backups."""
    backups = []
    made, ended, started = Counter(), threading.Event(), time.monotonic()

    def keep(act, seed):
        rng = random.Random(f"{SEED}-{seed}-{seconds}")
        while not ended.is_set():
            act(rng)

    with ThreadPoolExecutor(1 + READERS) as pool:
        callers = [pool.submit(keep, act, seed) for seed, act in enumerate([traffic.write, *[traffic.read] * READERS])]
        try:
            deck = []
            while (passed := time.monotonic() - started) < seconds and not any(one.done() for one in callers):
                time.sleep(faults.rng.uniform(0, min(20, seconds / 15)))
                # The API lasts through the second half, so that a leak in it would show.
                deck = deck or faults.deck(with_api=passed < seconds / 2)
                (fault := deck.pop())()
                made[fault.__name__] += 1
                if passed > BACKUP_SECONDS * (len(backups) + 1):
                    backups.append(back_up(traffic, traffic.stack.folder / f"copy-{len(backups)}"))
        finally:
            ended.set()
    for caller in callers:
        caller.result()
    return made, backups


def warm_up(traffic):
    """One of everything, so that what is loaded on first use does not count as a leak."""
    rng = random.Random(SEED)
    traffic.train(rng, None)
    (job,) = traffic.jobs()
    traffic.stack.until_ended(job["id"])
    for act in traffic.train_on_tables, traffic.extend, traffic.label, traffic.cluster:
        act(rng, job["id"])
    ledger = traffic.ledger
    ledger.upload(rng)
    traffic.stack.until_ended(ledger.model)
    ledger.check()
    for act in ledger.label, ledger.retrain, ledger.forget:
        act(rng)
    for ask in traffic.neighbours, traffic.embeddings, traffic.explanation:
        ask(job["name"], ["p0", "p1"])


def test_every_job_ends_once_no_answer_is_mixed_and_nothing_is_left(faults):
    traffic = Traffic(stack := faults.stack)
    warm_up(traffic)
    _, first_connections, first_megabytes = drained(traffic)
    made, backups = soak(traffic, faults, SECONDS)
    states = traffic.ledger.states
    contents, connections, megabytes = drained(traffic)

    logs = "".join(process.output() for process in stack.processes)
    endings = Counter((status, error) for status, _, _, error in traffic.endings.values())
    print(
        f"\nSeed {SEED}, {SECONDS:g} s. {made.total()} faults: {dict(made)}",
        f"{len(traffic.accepted)} jobs, {len(traffic.accepted) - endings.total()} deleted unfinished: {dict(endings)}",
        f"Jobs that needed another attempt: {sum(attempts > 1 for _, _, attempts, _ in traffic.endings.values())}",
        f"On the ledger, and catch-ups: {dict(traffic.done)}. Backups: {len(backups)}",
        f"Statuses: {dict(traffic.statuses)}. Answers checked: {dict(traffic.checked)}",
        f"Connections: {first_connections}, then {connections}. Private MB: {first_megabytes}, then {megabytes}",
        sep="\n",
    )
    assert set(Counter(re.findall(r"job=(\w+) attempt=\d+ Succeeded", logs)).values()) == {1}
    assert all(status != "failed" or error.startswith("Gave up after") for status, error in endings)
    assert min(traffic.checked.values()) > 0
    assert contents == {}
    assert connections <= POOLED_CONNECTIONS * (1 + len(stack.workers))
    assert all(megabytes[name] < 1.25 * first for name, first in first_megabytes.items())
    for backup, during in backups:
        assert_restores(backup, states[during])
