"""Uses redis-py on two members, in both protocols."""

import os

import redis

for protocol in (2, 3):
    r, other = (
        redis.Redis.from_url(f"redis://:{os.environ['TOKEN']}@{address}/{protocol}", protocol=protocol, decode_responses=True)
        for address in os.environ["MEMBERS"].split(",")
    )

    pipeline = r.pipeline(transaction=False)
    pipeline.set("count", 1).incr("count").hset("user", mapping={"name": "ann"}).hgetall("user").zadd("z", {"a": 1.5}).zscore("z", "a")
    assert pipeline.execute() == [True, 2, 1, {"name": "ann"}, 1, 1.5]

    seen = []

    def double(transaction, seen=seen, other=other):
        seen.append(int(transaction.get("count")))
        if len(seen) == 1:
            other.set("count", 10)  # so that WATCH fails the first try
        transaction.multi()
        transaction.set("count", 2 * seen[-1])

    r.transaction(double, "count")
    assert (seen, other.get("count")) == ([2, 10], "20"), seen

    with r.lock("lock", timeout=600) as lock:
        assert not other.lock("lock").acquire(blocking=False)
        assert lock.extend(600) and other.ttl("lock") > 600
    assert other.lock("lock").acquire(blocking=False)

    with r.pubsub() as subscription:
        subscription.psubscribe("news.*")
        assert subscription.get_message(timeout=60)["type"] == "psubscribe"
        other.publish("news.today", "hello")
        message = subscription.get_message(timeout=60)
        assert (message["channel"], message["data"]) == ("news.today", "hello"), message

    r.xgroup_create("events", "readers", mkstream=True)
    entry = other.xadd("events", {"kind": "test"})
    assert r.xreadgroup("readers", "ann", {"events": ">"}, block=1000)
    assert r.xpending("events", "readers")["min"] == entry
    assert r.xinfo_stream("events")["length"] == r.xack("events", "readers", entry) == 1

    assert r.info()["role"] == "master"
    assert sorted(r.scan_iter(count=2)) == ["count", "events", "lock", "user", "z"]

print("ok")
