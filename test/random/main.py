"""Compare columnstore with heap on random tables, changes and queries, on the server that PG* names.

Each seed makes one history of three tables, with queries between its changes. Seeds are tried one after another until
enough queries have run. The databases random_* are dropped and made anew.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from random import Random

from answers import Difference, Failure
from columns import Column
from expressions import Reference
from functions import ZONES
from history import CHANGES, History
from queries import Queries
from shrink import Shrinker
from trial import DATABASES, Probe, Trial, create_database

PARALLEL = (
    "parallel_setup_cost = 0",
    "parallel_tuple_cost = 0",
    "min_parallel_table_scan_size = 0",
    "max_parallel_workers_per_gather = 2",
)
# Settings for the tables under test, and the share of queries that get them.
SETTINGS = {
    "parallel": (PARALLEL, 0.06),
    "no_leader": ((*PARALLEL, "parallel_leader_participation = off"), 0.01),
    "simd": (("columnstore.simd = off",), 0.25),
    "memory_budget": (("columnstore.memory_budget = '1MB'", "work_mem = '64kB'"), 0.15),
    "vectorize": (("columnstore.vectorize = off",), 0.02),
}
FEATURES = [*CHANGES, *SETTINGS, "partitions", "tablet_rows"]
NROUNDS = 5
MIN_FAST_SHARE = 0.8


def references(trial: Trial, table: str, columns: Sequence[Column]) -> list[Reference]:
    columns = [Column("id", "int4", "", ""), *columns]
    names = ", ".join(column.name for column in columns)
    rows = trial.model.must(f"SELECT {names} FROM {table} ORDER BY draw(id, 0, 1000000), id LIMIT 30")
    return [
        Reference(
            c.type, c.name, samples=tuple(r[n] for r in rows if r[n] is not None and len(r[n]) < 200), tame=c.tame
        )
        for n, c in enumerate(columns)
    ]


class Run:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.without = set(args.without)
        self.counts: Counter[str] = Counter()
        self.databases: set[str] = set()

    def probe(self, rng: Random, history: History, queries: Queries) -> Probe:
        chosen = [s for name, (s, share) in SETTINGS.items() if rng.random() < share and name not in self.without]
        return Probe(
            queries.query(),
            zone=rng.choice(ZONES),
            settings=tuple(dict.fromkeys(sum(chosen, ()))),
            prepared=rng.random() < 0.15,
            uncommitted=history.uncommitted_write() if rng.random() < 0.02 else None,
        )

    def count(self, trial: Trial, probe: Probe) -> None:
        """Keep the figures that show whether the queries tested anything."""
        self.counts["queries"] += 1
        self.counts["errors" if isinstance(trial.expected, Failure) else "rows" if trial.expected else "empty"] += 1
        if self.counts["queries"] % 5 or probe.uncommitted or isinstance(trial.expected, Failure):
            return
        plan = trial.plan(probe)
        if " on t" in plan or "Columnstore" in plan:  # else the planner proved that no row matches
            self.counts["plans"] += 1
            self.counts["fast"] += "Custom Scan (Columnstore" in plan
            self.counts["parallel"] += "Gather" in plan
            self.counts["joined in batches"] += "ColumnstoreJoin" in plan
            if probe.query.kind == "groups":
                self.counts["grouped"] += 1
                self.counts["grouped in batches"] += not re.search(
                    r"(^|-> +)[\w ]*(Aggregate|Group)\b(?! Key)", plan, re.M
                )

    def play(self, rng: Random, trial: Trial) -> tuple[Probe | None, Difference] | None:
        history = History(rng, self.without)
        for round in range(NROUNDS):
            for step in history.changes() if round else history.create():
                if difference := trial.apply(step):
                    return None, difference
            t, d = references(trial, "t", history.columns), references(trial, "d", history.d_columns)
            # An index changes the order in which conditions are tested, and so which rows can fail.
            queries = Queries(rng, t, d, can_fail=not history.indexed, sort_key=history.sort_key)
            for _ in range(min(60, 400000 // history.nrows)):
                probe = self.probe(rng, history, queries)
                if difference := trial.check(probe):
                    return probe, difference
                self.count(trial, probe)
        difference = trial.verify()
        return (None, difference) if difference else None

    def try_seed(self, seed: int) -> None:
        rng = Random(seed)
        database = rng.choices(list(DATABASES), [8, 4, 4, 2, 1])[0]
        if database not in self.databases:
            create_database(database, self.args.method)
            self.databases.add(database)
        trial = Trial(database, self.args.method)
        if failure := self.play(rng, trial):
            self.counts["failures"] += 1
            print(f"not ok - seed {seed}: {failure[1].kind}")
            print(Shrinker(trial, *failure, self.args.shrink_seconds).report(), end="\n\n", flush=True)
        trial.close()

    def main(self) -> bool:
        counts, seed, started = self.counts, self.args.seed, time.monotonic()
        while counts["queries"] < self.args.queries and counts["failures"] < self.args.max_failures:
            self.try_seed(seed)
            seed += 1
        print(f"# seeds {self.args.seed} to {seed - 1}, {time.monotonic() - started:.0f} s: {dict(counts)}")
        checks = {
            f"{counts['queries']} random queries answer as on heap": not counts["failures"],
            "most queries return rows": counts["rows"] > counts["queries"] / 2,
        }
        if self.args.method == "columnstore":
            name = f"{counts['fast']} of {counts['plans']} sampled plans have a columnstore scan"
            checks[name] = counts["fast"] > MIN_FAST_SHARE * counts["plans"]
            for kind in ("grouped in batches", "joined in batches", "parallel"):
                checks[f"some sampled plans are {kind}"] = counts[kind] > 0
        for name, passed in checks.items():
            print(f"{'ok' if passed else 'not ok'} - {name}")
        return all(checks.values())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--queries", type=int, default=3000, help="stop after the seed that reaches this many")
    parser.add_argument("--max-failures", type=int, default=3, help="stop after this many seeds have failed")
    parser.add_argument("--shrink-seconds", type=float, default=20, help="time to spend on each reproduction")
    parser.add_argument("--without", nargs="+", default=[], choices=FEATURES, help="features to leave out")
    parser.add_argument(
        "--method", default="columnstore", choices=["columnstore", "heap"], help="heap tests the generator itself"
    )
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit(0 if Run(parse_arguments()).main() else 1)
