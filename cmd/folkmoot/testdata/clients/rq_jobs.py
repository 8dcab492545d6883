"""Runs RQ jobs, with a worker and a caller on two followers. The third member leads, and is killed while jobs are queued."""

import os

from redis import Redis
from rq import Queue, Retry, Worker, get_current_job


def square(n: int) -> int:
    job = get_current_job()
    if n % 4 == 0 and job is not None and job.retries_left:
        raise RuntimeError("not yet")
    return n * n


def connect(address: str) -> Redis:
    return Redis.from_url(f"redis://:{os.environ['TOKEN']}@{address}")


def main() -> None:
    first, second, leader = os.environ["MEMBERS"].split(",")
    queue = Queue("squares", connection=connect(first))
    jobs = [queue.enqueue("rq_jobs.square", n, retry=Retry(max=1)) for n in range(8)]
    last = queue.enqueue("rq_jobs.square", 9, depends_on=jobs)
    failure = queue.enqueue("math.sqrt", -1)
    assert last.get_status() == "deferred"
    print("kill", leader, flush=True)
    input()

    Worker(["squares"], connection=connect(second)).work(burst=True, logging_level="CRITICAL")
    assert [job.return_value(refresh=True) for job in [*jobs, last]] == [n * n for n in [*range(8), 9]]
    assert len(jobs[4].results()) >= 1 and queue.finished_job_registry.count == 9
    assert queue.failed_job_registry.get_job_ids() == [failure.id]
    assert "ValueError" in failure.results()[0].exc_string
    print("ok")


if __name__ == "__main__":
    main()
