"""Runs Celery tasks, with a worker and a caller on two followers. The third member leads, and is killed between two rounds."""

import os
import subprocess
import sys

from celery import Celery, Task, chord, group

first, second, leader = os.environ["MEMBERS"].split(",")
url = f"redis://:{os.environ['TOKEN']}@{first if __name__ == '__main__' else second}"
app = Celery("celery_jobs", broker=url + "/0", backend=url + "/1")


@app.task(name="square", bind=True)
def square(task: Task, n: int) -> int:
    if n % 4 == 0 and task.request.retries == 0:
        raise task.retry(countdown=0.05)
    return n * n


@app.task(name="total")
def total(numbers: list[int]) -> int:
    return sum(numbers)


@app.task(name="fail")
def fail() -> None:
    raise ValueError("as asked")


def run_round() -> None:
    assert group(square.s(n) for n in range(12))().get(timeout=30) == [n * n for n in range(12)]
    assert chord(square.s(n) for n in range(5))(total.s()).get(timeout=30) == 30
    assert (square.s(3) | square.s()).apply_async(priority=6).get(timeout=30) == 81
    failure = fail.delay()
    assert str(failure.get(timeout=30, propagate=False)) == "as asked" and failure.state == "FAILURE"


def main() -> None:
    command = [sys.executable, "-B", "-m", "celery", "-A", "celery_jobs", "worker", "--pool", "solo", "--without-mingle"]
    worker = subprocess.Popen(command, stdout=sys.stderr)
    try:
        run_round()
        assert len(app.control.ping(timeout=30, limit=1)) == 1
        print("kill", leader, flush=True)
        input()
        run_round()
    finally:
        worker.kill()
        worker.wait()
    print("ok")


if __name__ == "__main__":
    main()
