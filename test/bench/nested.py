"""Queries on the paths of documents, beside the same on flat columns, on heap and on DuckDB's JSON.

Then the size, load and read times of those documents, and an inverted index beside none and beside GIN.
"""

import argparse
import sys
from statistics import geometric_mean

import documents
from engines import DuckDB, Postgres, Workload, hot_time, same_rows
from measure import verdict

TIMEOUT = 600
# For each peer: the bound on our time over its time, or on its time over ours.
GOALS = {"flat": (1.5, True), "heap": (20, False), "duckdb": (5, False)}


def open_engine(name: str, args: argparse.Namespace) -> DuckDB | Postgres:
    workload = Workload(documents.WORKLOADS / ("events_flat" if name == "flat" else "events"), args.scale, 0)
    method = "heap" if name == "heap" else "columnstore"
    engine = (
        DuckDB(workload, args.reuse)
        if name == "duckdb"
        else Postgres(workload, method, workload.schema, args.reuse, TIMEOUT)
    )
    if not engine.loaded():
        engine.load()
    return engine


def queries(args: argparse.Namespace) -> documents.Verdicts:
    peers = args.peers.split(",")
    ours, *others = (open_engine(name, args) for name in ["paths", *peers])
    ratios: dict[str, list[tuple[float, str]]] = {peer: [] for peer in peers}
    print(f"{'hot, ms':18}{'paths':>9}" + "".join(f"{peer:>11}{'ratio':>8}" for peer in peers))
    for name in args.queries.split(",") if args.queries else ours.workload.queries:
        own, answers = hot_time(ours, ours.workload.queries[name], TIMEOUT)
        line = f"{name:18}{own * 1000:9.1f}"
        for peer, engine in zip(peers, others, strict=True):
            seconds, expected = hot_time(engine, engine.workload.queries[name], TIMEOUT)
            if not all(same_rows(expected[0], answer) for answer in answers):
                sys.exit(f"{name}: the answer is not that of {peer}")
            ratios[peer].append((own / seconds if GOALS[peer][1] else seconds / own, name))
            line += f"{seconds * 1000:11.1f}{ratios[peer][-1][0]:8.2f}"
        print(line, flush=True)
    verdicts = {}
    for peer in peers:
        goal, at_most = GOALS[peer]
        label = f"time over {peer}'s" if at_most else f"speed over {peer}'s"
        worst, worst_name = (max if at_most else min)(ratios[peer])
        verdicts[f"{label}, geometric mean"] = verdict(geometric_mean(r for r, _ in ratios[peer]), goal, at_most)
        verdicts[f"{label}, at worst ({worst_name})"] = verdict(worst, goal, at_most)
    return verdicts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=",".join(GOALS), help="some of: %(default)s")
    parser.add_argument("--queries", help="query names, separated by commas")
    return documents.run_parts(parser, [queries, documents.events, documents.membership])


if __name__ == "__main__":
    sys.exit(main())
