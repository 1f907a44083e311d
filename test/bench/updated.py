"""The first seven queries of web on a clean table, after updating a scattered 1% of its rows, and after compaction."""

import argparse
import sys

from engines import Postgres, add_workload_arguments, hot_time, open_workload, same_rows
from measure import timed, verdict

# The rows get new versions with the old values, so that the answers can be checked.
UPDATE = "UPDATE pageviews SET window_width = window_width WHERE hashint8(view_id) % 100 = 0"
GOALS = {"updated": 3.0, "compacted": 1.5}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--reuse", action="store_true", help="keep the table if it is loaded, and compact it fully")
    args = parser.parse_args()

    workload = open_workload(args)
    engine = Postgres(workload, "columnstore", workload.schema + "-- a copy to update", args.reuse, timeout=600)
    if engine.loaded():
        engine.settle(major=True)
    else:
        engine.load()
    engine.run("SET columnstore.autocompact = off")
    engine.run("ALTER TABLE pageviews SET (autovacuum_enabled = off)")

    queries = dict(list(workload.queries.items())[:7])
    results = {}
    for state, change in {
        "clean": lambda: None,
        "updated": lambda: engine.run(UPDATE),
        "compacted": engine.compact,
    }.items():
        seconds, _ = timed(change)
        print(f"{state}: {engine.size() / 1e6:.1f} MB, after {seconds:.1f} s", flush=True)
        results[state] = {name: hot_time(engine, sql, engine.timeout) for name, sql in queries.items()}

    print(f"{'hot, ms':20}" + "".join(f"{state:>12}" for state in results))
    for name in queries:
        print(f"{name:20}" + "".join(f"{result[name][0] * 1000:12.1f}" for result in results.values()))
        answers = [answer for result in results.values() for answer in result[name][1]]
        if not all(same_rows(answers[0], answer) for answer in answers):
            sys.exit(f"{name}: the answer changed")

    all_met = True
    for state, goal in GOALS.items():
        totals = [sum(seconds for seconds, _ in results[key].values()) for key in (state, "clean")]
        worst, worst_name = max((results[state][name][0] / results["clean"][name][0], name) for name in queries)
        text, met = verdict(totals[0] / totals[1], goal, at_most=True)
        print(f"{state}: {text} (total time over the clean table's; worst {worst:.2f}x, {worst_name})")
        all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
