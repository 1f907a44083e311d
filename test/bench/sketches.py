"""The error of approx_count_distinct and approx_percentile, and their speed beside DuckDB's approximate aggregates."""

import argparse
import sys

from engines import DuckDB, Postgres, add_workload_arguments, hot_time, open_workload
from measure import verdict

TOP = " ORDER BY 2 DESC LIMIT 10"
# DuckDB's spelling, for the table of `web`.
QUERIES = {
    "distinct_visitors": "SELECT approx_count_distinct(visitor_id) FROM pageviews",
    "distinct_urls": "SELECT approx_count_distinct(url) FROM pageviews",
    "distinct_visitors_by_day": "SELECT day, approx_count_distinct(visitor_id) FROM pageviews GROUP BY 1",
    "distinct_visitors_by_site": "SELECT site_id, approx_count_distinct(visitor_id) FROM pageviews GROUP BY 1" + TOP,
    "percentile": "SELECT approx_quantile(load_seconds, 0.95) FROM pageviews",
    "percentile_by_day": "SELECT day, approx_quantile(load_seconds, 0.5) FROM pageviews GROUP BY 1",
    "percentile_by_site": "SELECT site_id, approx_quantile(load_seconds, 0.5) FROM pageviews GROUP BY 1" + TOP,
}
FRACTIONS = [0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999]


def ours(sql: str) -> str:
    return sql.replace("approx_", "columnstore.approx_").replace("approx_quantile", "approx_percentile")


def errors(engine: Postgres, count: int) -> tuple[float, float]:
    """The worst errors in percent: of the count, and of the ranks of values that come in and out of order."""
    values = f"(SELECT generate_series(0, {count - 1}::bigint) AS i) s"
    percentiles = "columnstore.approx_percentile({}, ARRAY" + str(FRACTIONS) + "::float8[])"
    distinct = "columnstore.approx_count_distinct({})"
    *estimates, ordered, scattered = engine.run(
        f"SELECT {distinct.format('i')}, {distinct.format('i * 1000003 + 17')}, {distinct.format('i::float8 / 7')}, "
        f"{percentiles.format('i')}, {percentiles.format(f'i * 2654435761 % {count}')} FROM {values}"
    )[0]
    misses = [
        max(value / count - fraction, fraction - (value + 1) / count, 0)
        for answers in (ordered, scattered)
        for value, fraction in zip(answers, FRACTIONS, strict=True)
    ]
    return max(abs(estimate / count - 1) for estimate in estimates) * 100, max(misses) * 100


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--reuse", action="store_true", help="keep tables that are loaded")
    parser.add_argument("--digits", type=int, default=8, help="errors are measured up to 10^DIGITS values")
    args = parser.parse_args()

    workload = open_workload(args)
    peer, engine = DuckDB(workload, args.reuse), Postgres(workload, "columnstore", workload.schema, args.reuse, 600)
    for each in (peer, engine):
        if not each.loaded():
            each.load()

    passed = True
    print(f"{'':24}{'duckdb ms':>10}{'ours ms':>10}")
    for name, sql in QUERIES.items():
        theirs, mine = hot_time(peer, sql, 600)[0], hot_time(engine, ours(sql), 600)[0]
        text, met = verdict(theirs / mine, 1.5)
        passed &= met
        print(f"{name:24}{theirs * 1000:10.1f}{mine * 1000:10.1f}  {text}", flush=True)
    print(f"\n{'values':>12}{'count off %':>14}{'rank off %':>14}   goals: 3 and 1")
    for digits in range(1, args.digits + 1):
        count_error, rank_error = errors(engine, 10**digits)
        passed &= count_error <= 3 and rank_error <= 1
        print(f"{10**digits:12}{count_error:14.2f}{rank_error:14.2f}", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
