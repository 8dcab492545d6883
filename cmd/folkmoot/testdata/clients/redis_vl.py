"""redisvl writes through one member, and reads through another. No stopwords are named, since it would download them."""

import os
from datetime import UTC, datetime
from typing import Any

from redis.commands.search import reducers
from redis.commands.search.aggregation import Desc
from redisvl.extensions.cache.llm import SemanticCache
from redisvl.extensions.message_history import MessageHistory, SemanticMessageHistory
from redisvl.extensions.router import Route, SemanticRouter
from redisvl.index import SearchIndex
from redisvl.query import (
    AggregateHybridQuery,
    AggregationQuery,
    CountQuery,
    FilterQuery,
    HybridQuery,
    MultiVectorQuery,
    RangeQuery,
    TextQuery,
    Vector,
    VectorQuery,
    VectorRangeQuery,
)
from redisvl.query.filter import Geo, GeoRadius, Num, Tag, Text, Timestamp
from redisvl.redis.utils import array_to_buffer, convert_bytes
from redisvl.utils.vectorize import CustomVectorizer

WRITER, READER, _ = (f"redis://:{os.environ['TOKEN']}@{address}" for address in os.environ["MEMBERS"].split(","))
TEA, WATER = [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]


def same(got: object, want: object, what: object = "") -> None:
    assert got == want, f"{what}: got {got!r}, want {want!r}"


def embed(text: str, **_: object) -> list[float]:
    return [text.count(topic) + 0.001 for topic in ("tea", "coffee", "water")]


def day(n: int) -> datetime:
    return datetime(2026, 1, n, 12, tzinfo=UTC)


def make_index(storage: str) -> SearchIndex:
    """Returns an index of three drinks, which are named by their cups."""
    def vector(name: str, algorithm: str) -> dict[str, Any]:
        return {"name": name, "type": "vector", "attrs": {"dims": 3, "algorithm": algorithm, "distance_metric": "cosine"}}

    plain = {"cups": "numeric", "kind": "tag", "note": "text", "at": "numeric", "place": "geo"}
    fields = [{"name": name, "type": kind} for name, kind in plain.items()] + [vector("taste", "hnsw"), vector("smell", "flat")]
    index = SearchIndex.from_dict(
        {"index": {"name": storage, "prefix": storage, "storage_type": storage}, "fields": fields}, redis_url=WRITER
    )
    index.create()
    stored = list if storage == "json" else lambda numbers: array_to_buffer(numbers, "float32")
    index.load(
        [
            {
                "cups": cups,
                "kind": kind,
                "note": note,
                "at": day(cups).timestamp(),
                "place": place,
                "taste": stored(taste),
                "smell": stored(smell),
            }
            for cups, kind, note, place, taste, smell in [
                (1, "hot-drink", "served with green mint", "-0.12,51.5", TEA, WATER),
                (2, "hot-drink", "mint green bitter mint", "2.35,48.85", [1.0, 1.0, 0.0], TEA),
                (3, "cold", "served plain", "-0.1,51.52", WATER, WATER),
            ]
        ],
        id_field="cups",
    )
    return SearchIndex.from_existing(storage, redis_url=READER)


def queries(index: SearchIndex) -> None:
    def check(query: Any, want: str, **figures: list[float]) -> None:
        found = index.query(query)
        same("".join(str(row["cups"]) for row in found), want, query)
        for name, values in figures.items():
            same([round(float(row[name]), 3) for row in found], values, name)

    cups: dict[str, Any] = {"return_fields": ["cups"]}
    hot, london = Tag("kind") == "hot-drink", GeoRadius(-0.12, 51.5, 5, "km")
    for expression, want in [
        (hot, "12"), (Tag("kind") != "hot-drink", "3"), (Tag("kind") % "ho*", "12"), (Tag("kind") == ["cold", "iced"], "3"),
        (Num("cups") > 1, "23"), (Num("cups") != 2, "13"), (Num("cups").between(1, 3, inclusive="neither"), "2"),
        (Text("note") == "green mint", "1"), (Text("note") != "green mint", "23"), (Text("note") % "bit*|plain", "23"),
        (Geo("place") == london, "13"), (Geo("place") != london, "2"), (Timestamp("at") <= day(2), "12"),
        ((hot & (Num("cups") >= 2)) | (Text("note") % "%plaim%"), "23"),
    ]:
        check(FilterQuery(expression, sort_by="cups", **cups), want)
        same(index.query(CountQuery(expression)), len(want), expression)
    same(
        [[str(row["cups"]) for row in page] for page in index.paginate(FilterQuery(sort_by=("cups", "DESC"), **cups), 2)],
        [["3", "2"], ["1"]],
    )

    check(VectorQuery(TEA, "taste", **cups), "123", vector_distance=[0, 0.293, 1])
    check(
        VectorQuery(
            WATER, "taste", filter_expression=Num("cups") > 1, num_results=1, hybrid_policy="BATCHES", batch_size=5, ef_runtime=20, **cups
        ),
        "3",
    )
    check(VectorRangeQuery(TEA, "taste", distance_threshold=0.5, epsilon=0.01, **cups), "12", vector_distance=[0, 0.293])
    check(RangeQuery(TEA, "taste", distance_threshold=0.5, filter_expression=Num("cups") > 1, **cups), "2")
    check(TextQuery("mint", "note", stopwords=None, **cups), "21")
    check(TextQuery("bitter plain", "note", text_weights={"bitter": 9.0}, stopwords=None, **cups), "23")
    check(TextQuery("served", "note", filter_expression=hot, stopwords=None, **cups), "1")

    check(AggregateHybridQuery("plain", "note", TEA, "taste", alpha=1, stopwords=None, **cups), "123", hybrid_score=[1, 0.854, 0.5])
    check(AggregateHybridQuery("plain", "note", TEA, "taste", alpha=0.1, stopwords=None, **cups), "312")
    check(AggregateHybridQuery("bitter", "note", TEA, "taste", filter_expression=hot, alpha=0.1, stopwords=None, **cups), "21")
    both = [Vector(vector=TEA, field_name="taste", weight=0.5), Vector(vector=TEA, field_name="smell", weight=0.5)]
    check(MultiVectorQuery(both, **cups), "213", combined_score=[0.927, 0.75, 0.5])
    check(MultiVectorQuery(both, filter_expression=Num("cups") != 2, **cups), "13")
    hybrid: dict[str, Any] = {"stopwords": None, "yield_combined_score_as": "both", **cups}
    check(HybridQuery("plain", "note", TEA, "taste", combination_method="RRF", rrf_constant=1, **hybrid), "132", both=[0.833, 0.75, 0.583])
    check(HybridQuery("plain", "note", TEA, "taste", combination_method="LINEAR", linear_alpha=1e-9, **hybrid), "123", both=[1, 0.854, 0.5])
    check(
        HybridQuery(
            "bitter",
            "note",
            TEA,
            "taste",
            vector_search_method="KNN",
            filter_expression=hot,
            num_results=2,
            combination_method="LINEAR",
            linear_alpha=0.9,
            **hybrid,
        ),
        "21",
    )
    totals = AggregationQuery("*").group_by("@kind", reducers.sum("@cups").alias("cups"), reducers.count().alias("n")).sort_by(Desc("@n"))
    same(
        convert_bytes(index.aggregate(totals).rows), [["kind", "hot-drink", "cups", "3", "n", "2"], ["kind", "cold", "cups", "3", "n", "1"]]
    )

    same(int(index.info()["num_docs"]), 3)
    same(index.clear(), 3)
    index.delete()
    same(index.exists(), False)


def cache(vectorizer: CustomVectorizer) -> None:
    writer, reader = (
        SemanticCache("answers", vectorizer=vectorizer, redis_url=url, ttl=600, filterable_fields=[{"name": "user", "type": "tag"}])
        for url in (WRITER, READER)
    )
    key = writer.store("is tea hot?", "yes", metadata={"model": "small"}, filters={"user": "ann"})
    same([(hit["response"], hit["metadata"]) for hit in reader.check("how hot is tea?")], [("yes", {"model": "small"})])
    same(reader.check("is water wet?"), [])
    same(reader.check("is tea hot?", filter_expression=Tag("user") == "bob"), [])
    writer.drop(keys=[key])
    same(reader.check("is tea hot?"), [])


def history(vectorizer: CustomVectorizer) -> None:
    said = [{"role": "user", "content": "some tea?"}, {"role": "llm", "content": "or water?"}, {"role": "user", "content": "no, coffee"}]
    plain = [MessageHistory("chat", session_tag="visit-1", redis_url=url) for url in (WRITER, READER)]
    semantic = [SemanticMessageHistory("talk", session_tag="visit-1", vectorizer=vectorizer, redis_url=url) for url in (WRITER, READER)]
    for writer, reader in (plain, semantic):
        for message in said:
            writer.add_message(message)
        writer.add_message(said[1], session_tag="visit-2")
        same(reader.get_recent(top_k=2), said[1:])
        same(reader.get_recent(role="user"), [said[0], said[2]])
        writer.drop()
        same(reader.messages, said[:2])
    same(semantic[1].get_relevant("cold water"), [said[1]])


def router(vectorizer: CustomVectorizer) -> None:
    routes = [
        Route(name="hot", references=["tea", "coffee"], distance_threshold=0.4),
        Route(name="cold", references=["water"], distance_threshold=0.6),
    ]
    writer = SemanticRouter(name="drinks", routes=routes, vectorizer=vectorizer, redis_url=WRITER)
    reader = SemanticRouter(name="drinks", routes=routes, vectorizer=vectorizer, redis_url=READER)
    same(reader("more tea").name, "hot")
    same(
        [(match.name, round(match.distance, 2)) for match in reader.route_many("tea, tea and water", max_k=2)],
        [("hot", 0.11), ("cold", 0.55)],
    )
    same([match.name for match in reader.route_many("tea, water and water", max_k=2)], ["cold"])
    same([found["reference"] for found in reader.get_route_references(route_name="cold")], ["water"])
    writer.remove_route("cold")
    same(reader("water").name, None)
    writer.delete()


for storage_type in ("hash", "json"):
    queries(make_index(storage_type))
for extension in (cache, history, router):
    extension(CustomVectorizer(embed=embed))
print("ok")
