"""Uses redis-py's JSON helpers on two members, in both protocols."""

import os

import redis

for protocol in (2, 3):
    writer, reader = (
        redis.Redis.from_url(f"redis://:{os.environ['TOKEN']}@{address}/{protocol}", protocol=protocol, decode_responses=True).json()
        for address in os.environ["MEMBERS"].split(",")
    )

    chart = {"name": "Zoë 😀", "at": 1798883607812759301, "doses": [1.0, 2.5], "seen": False, "ward": {"bed": None}}
    assert writer.set("chart", "$", chart)
    assert writer.set("chart", ".", {}, nx=True) is None
    assert list(reader.get("chart").items()) == list(chart.items())
    assert reader.get("chart", "$.name", "$..bed") == {"$.name": ["Zoë 😀"], "$..bed": [None]}
    assert reader.get("chart", "$.doses[?(@ > 2)]") == [2.5]

    assert writer.numincrby("chart", "$.at", 1) == [1798883607812759302]
    assert writer.toggle("chart", ".seen") is True
    assert writer.strappend("chart", "!", "$.name") == reader.strlen("chart", "$.name") == [10]
    assert writer.arrappend("chart", "$.doses", 4, {"mg": 5}) == [4]
    assert writer.arrinsert("chart", ".doses", 0, 0) == reader.arrlen("chart", ".doses") == 5
    assert reader.arrindex("chart", "$.doses", 4) == [3]
    assert writer.arrpop("chart", ".doses") == {"mg": 5}
    assert writer.arrtrim("chart", "$.doses", 1, 2) == [2]
    assert reader.type("chart", "$.doses") == {2: ["array"], 3: [["array"]]}[protocol]
    assert writer.merge("chart", "$", {"name": None, "ward": {"bed": 4}})
    assert reader.objkeys("chart") == ["at", "doses", "seen", "ward"]
    assert reader.objlen("chart", "$.ward") == [1]
    assert reader.resp("chart", ".ward") == ["{", "bed", 4]
    assert reader.debug("MEMORY", "chart", ".ward") == len('{"bed":4}')
    assert writer.clear("chart", "$.doses") == writer.delete("chart", "$.at") == 1

    assert writer.mset([("a", "$", {"n": 1}), ("b", "$", {"n": 2})])
    assert reader.mget(["a", "none", "b"], ".n") == [1, None, 2]
    pipeline = writer.pipeline()
    assert pipeline.set("a", "$.n", 3).get("a").forget("a").execute() == [True, {"n": 3}, 1]

print("ok")
