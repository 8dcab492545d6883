"""A user's program. The first argument picks what it does, and user.ts prints the same."""

import contextlib
import json
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from folkmoot import Client, FolkmootError, NoTaskError, TooLargeError


@contextlib.contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except (FolkmootError, ValueError, KeyboardInterrupt) as error:
        print(f"{type(error).__name__}: {error}")


def call(operation: str, fields: str) -> None:
    print("ok", json.dumps(Client().call(operation, json.loads(fields)), separators=(",", ":")))


def configure(url: str) -> None:
    print("ok", Client(url, token="secret").url)


def hold() -> None:
    with Client().claim("t", lease="1s") as task:
        task.lost.wait()


def work(leader: str) -> None:
    client, printing = Client(), threading.Lock()

    def worker(_: int) -> None:
        with contextlib.suppress(NoTaskError):
            while True:
                with client.claim("race", lease="30s", wait=0) as task, client.locked(f"src/{task.id}"):
                    with printing:
                        print("did", task.id)
                    if task.context == "kill":
                        with printing:
                            print("kill", leader, flush=True)
                        input()
                    task.complete(task.id)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(worker, range(4)))


def leases() -> None:
    client = Client()

    def add(team: str) -> str:
        return client.task.add(team=team, type="lint", priority="high", keep=timedelta(hours=1))["id"]

    def show(id: str) -> None:
        task = client.task.show(id=id)
        failure = task["last_failure"]["reason"] if "last_failure" in task else "-"
        print(task["team"], task["state"], task["attempts"], task.get("result", "-"), failure, len(client.lock.list()["items"]))

    threading.Timer(0.1, add, ["renewed"]).start()
    with client.claim("renewed", lease="3s") as task, client.locked("src", ttl=timedelta(seconds=3)):
        print("a rival got", client.task.claim(team="renewed", wait="3500ms")["fence"])
        task.check()
    show(task.id)

    with client.claim(id=add("explicit")) as task:
        task.complete("fine")
    show(task.id)

    with reported(), client.claim(id=add("raised")) as task, client.locked("src"):
        raise ValueError("about a patient")
    show(task.id)

    with reported(), client.claim(id=add("interrupted")) as task:
        raise KeyboardInterrupt("stop")
    show(task.id)

    with client.claim(id=add("hopeless")) as task:
        task.fail("no such file", permanent=True)
    show(task.id)

    with client.claim(id=add("oversized")) as task, contextlib.suppress(TooLargeError):
        task.complete("x" * (40 << 20))
    show(task.id)

    with reported(), client.claim(id=add("cancelled"), lease="3s") as task:
        client.task.cancel(id=task.id, reason="not needed")
        task.lost.wait()
    with reported(), client.claim("idle", wait="10ms"):
        pass

    for n in range(5):
        client.task.add(team="paged", type=f"t{n}")
        client.signal.send(type=f"s{n}")
    print(*(item["type"] for item in client.task.list_all(team="paged", limit=2)))
    print(*(item["type"] for item in client.signal.receive_all(limit=2)))
    client.memory.stash(key="large", value="é" * (1 << 20))
    print("large", client.memory.retrieve(key="large")["value"] == "é" * (1 << 20) and "whole")

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "token")
        path.write_text(client.identity.add(name="app", tier="observer")["token"] + "\n")
        app = Client(token_file=path)
        path.write_text(client.identity.rotate(name="app")["token"])
        print("rotated", app.whoami()["name"])


with reported():
    globals()[sys.argv[1]](*sys.argv[2:])
