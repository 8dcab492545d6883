"""Goes on writing through redis-py's Sentinel client when the member that it uses is killed."""

import os

from redis.backoff import ConstantBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel

token = os.environ["TOKEN"]
members = [(host, int(port)) for host, port in (address.split(":") for address in os.environ["MEMBERS"].split(","))]
sentinel = Sentinel(members, sentinel_kwargs={"password": token, "retry": Retry(ConstantBackoff(0), 0)}, password=token)
master = sentinel.master_for("folkmoot", retry=Retry(ConstantBackoff(0.1), 600))

master.rpush("log", "before")
lost = sentinel.discover_master("folkmoot")
print(f"kill {lost[0]}:{lost[1]}", flush=True)
input()

master.rpush("log", "after")
assert sentinel.discover_master("folkmoot") != lost
assert sentinel.slave_for("folkmoot").lrange("log", 0, -1) == [b"before", b"after"]
print("ok")
