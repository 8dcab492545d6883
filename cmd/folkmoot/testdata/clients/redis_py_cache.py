"""Reads through redis-py's client-side cache on the first member, while the others take the writes."""

import os
import time
from collections.abc import Callable

from redis import Redis
from redis.cache import CacheConfig

urls = [f"redis://:{os.environ['TOKEN']}@{address}" for address in os.environ["MEMBERS"].split(",")]
cached = Redis.from_url(urls[0], protocol=3, cache_config=CacheConfig(), decode_responses=True)
observer, *writers = (Redis.from_url(url) for url in urls)


def until(what: str, holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline, what
        time.sleep(0.005)


def served_from_cache(value: str) -> bool:
    """Tells whether a read gives the value without reaching the member."""
    before = observer.info("commandstats").get("cmdstat_get")
    return cached.get("py") == value and observer.info("commandstats").get("cmdstat_get") == before


for n in range(10):
    writers[n % 2].set("py", n)
    until(f"{n} is cached", lambda n=n: served_from_cache(str(n)))

cached.set("py", "own")
assert cached.get("py") == "own"
writers[0].pexpire("py", 100)
until("the key expires", lambda: cached.get("py") is None)
print("ok")
