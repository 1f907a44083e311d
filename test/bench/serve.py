"""Serving and ingest under pgbench: a sorted columnstore table beside heap with a B-tree, and with a covering one."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor

from measure import Schema

TABLE = "CREATE TABLE daily (video_id bigint, day date, country smallint, views int, likes int, watch_seconds bigint)"
ROWS = """
INSERT INTO daily SELECT v, DATE '2026-01-01' + d, h % 12, h % 997, h % 31, h % 86400
FROM generate_series(0, 99) d,
     LATERAL (SELECT v, hashint4(v * 100 + d) & 2147483647 AS h FROM generate_series(1, {videos}) v OFFSET 0) AS daily
"""
INDEX = "CREATE INDEX ON daily (video_id, day)"
SORT_KEY = "SELECT columnstore.configure('daily', order_by => 'video_id, day')"
DEFINITIONS = {
    "btree": [TABLE, ROWS, INDEX],
    "covering": [TABLE, ROWS, INDEX + " INCLUDE (country, views, watch_seconds)"],
    "columnstore": [TABLE, SORT_KEY, ROWS],
}
SCRIPTS = {
    "counter": "SELECT sum(views) FROM daily WHERE video_id = :video",
    "dashboard": "SELECT country, sum(views), sum(watch_seconds) FROM daily "
    "WHERE video_id = :video AND day >= DATE '2026-01-11' GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
    "insert": "INSERT INTO daily VALUES (:video, DATE '2026-04-11', 1, 1, 0, 60)",
}
FIGURES = ["counter", "dashboard", "counter_ingesting", "insert"]


def measure(schema: Schema, figure: str, args: argparse.Namespace) -> float:
    def rate(name: str, *options: str) -> float:
        return schema.rate(f"\\set video random(1, {args.videos})\n{SCRIPTS[name]}", args.seconds, *options)

    if figure != "counter_ingesting":
        return rate(figure)
    with ThreadPoolExecutor() as pool:
        ingest = pool.submit(rate, "insert", "-c1", "-R2000")
        served = rate("counter")
        ingest.result()
        return served


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=100000, help="each has 100 daily rows")
    parser.add_argument("--seconds", type=int, default=3, help="of each of three rounds; the best counts")
    parser.add_argument("--tables", nargs="+", default=list(DEFINITIONS), choices=DEFINITIONS)
    parser.add_argument("--only", nargs="*", default=FIGURES, choices=FIGURES)
    parser.add_argument("--reuse", action="store_true", help="keep tables that are already loaded")
    args = parser.parse_args()

    schemas = []
    for table in args.tables:
        schema = Schema(f"serve_{table}_{args.videos}", table if table == "columnstore" else "heap", args.reuse)
        schema.create(";".join(DEFINITIONS[table]).format(videos=args.videos), major=True)
        if schema.run("DELETE FROM daily WHERE day = '2026-04-11'") != [(0,)]:
            schema.settle(major=True)
        schemas.append(schema)
    if len({str(schema.run(SCRIPTS["dashboard"].replace(":video", "77"))) for schema in schemas}) > 1:
        sys.exit("the tables give different answers")

    def show(name: str, figures: list[float]) -> None:
        ratios = "".join(f"{figures[-1] / other:13.2f}x" for other in figures[:-1])
        print(f"{name:18}" + "".join(f"{figure:13.0f}" for figure in figures) + ratios, flush=True)

    print(f"{'per second':18}", *(f"{t:>12}" for t in args.tables), *(f"{'/ ' + t:>13}" for t in args.tables[:-1]))
    show("megabytes", [schema.size() / 1e6 for schema in schemas])
    for figure in args.only:
        rounds = [[measure(schema, figure, args) for schema in schemas] for _ in range(3)]
        show(figure, [max(rates) for rates in zip(*rounds, strict=True)])
    return 0


if __name__ == "__main__":
    sys.exit(main())
