"""Compare columnstore with heap on random tables, changes and queries, on the server that PG* names.

Each seed makes one history of three tables, with queries between its changes. Seeds are tried one after another until
enough queries have run. The databases random_* are dropped and made anew.
"""

import argparse
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from answers import Difference, Failure
from columns import Column, leave_out_icu
from expressions import Reference
from functions import ZONES
from history import CHANGES, History, Step
from queries import Queries
from rollups import Rollup, random_rollup, rollup_query
from shrink import Shrinker
from traffic import Traffic
from trial import DATABASES, Probe, Trial, create_database, has_icu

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
FEATURES = [*CHANGES, *SETTINGS, "partitions", "tablet_rows", "rollups", "traffic"]
NROUNDS = 5
MIN_FAST_SHARE = 0.8

# A difference, with the query that showed it if any did.
Outcome = tuple[Probe | None, Difference] | None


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
        self.has_icu = has_icu()
        self.rollups: list[Rollup] = []
        if not self.has_icu:
            leave_out_icu()

    def probe(self, rng: Random, history: History, queries: Queries) -> Probe:
        chosen = [s for name, (s, share) in SETTINGS.items() if rng.random() < share and name not in self.without]
        return Probe(
            rollup_query(queries, rng.choice(self.rollups)) if self.rollups and rng.random() < 0.7 else queries.query(),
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
            if "Rollup: " in plan:
                self.counts["rolled up"] += 1
                self.counts["answered by rollups"] += "Answered by Rollup" in trial.plan(probe, analyze=True)
            self.counts["parallel"] += "Gather" in plan
            self.counts["joined in batches"] += "ColumnstoreJoin" in plan
            if probe.query.kind == "groups":
                self.counts["grouped"] += 1
                self.counts["grouped in batches"] += not re.search(
                    r"(^|-> +)[\w ]*(Aggregate|Group)\b(?! Key)", plan, re.M
                )

    def change_rollups(self, rng: Random, trial: Trial, history: History, t: list[Reference]) -> Iterator[Step]:
        if len(self.rollups) > 1 and rng.random() < 0.5:
            yield Step(f"SELECT columnstore.drop_rollup('t', '{self.rollups.pop(0).name}')", columnstore_only=True)
        for _ in range(rng.choice([0, 0, 1] if self.rollups else [1, 2, 3])):
            name = f"r{len(trial.steps)}"
            self.rollups.append(random_rollup(rng, name, t, lambda rollup: trial.accepts(rollup.sql())))
            yield Step(self.rollups[-1].sql(), columnstore_only=True)
        history.pinned = {c.name for c in history.columns if any(rollup.uses(c.name) for rollup in self.rollups)}
        if rng.random() < 0.6:
            yield from history.change("compact")

    def ask(self, rng: Random, trial: Trial, history: History, queries: Queries, is_busy: bool) -> Outcome:
        """One round's queries.  Beside writers, a few in turn share a snapshot."""
        traffic = Traffic(rng, trial, history) if is_busy else None
        outcome: Outcome = None
        begin = "BEGIN"
        for n in range(min(60, 400000 // history.nrows)):
            probe = self.probe(rng, history, queries)
            if traffic:
                probe = replace(probe, uncommitted=None)
                begin = trial.share_snapshot() if n == 0 or rng.random() < 0.5 else begin
                if rng.random() < 0.4:
                    traffic.start_one()
            if difference := trial.check(probe, begin):
                outcome = probe, difference
                break
            self.count(trial, probe)
            self.counts["beside writers"] += is_busy
        trial.release_snapshot()
        if traffic and (difference := traffic.finish()):
            outcome = outcome or (None, difference)
        self.counts["concurrent changes"] += traffic.ncommitted if traffic else 0
        return outcome

    def play(self, seed: int, rng: Random, trial: Trial) -> Outcome:
        history = History(rng, self.without)
        has_rollups = (
            seed * 3 % 10 < self.args.rollups * 10 and "rollups" not in self.without and trial.method != "heap"
        )
        self.rollups = []
        for round in range(NROUNDS):
            if difference := next(
                filter(None, map(trial.apply, history.changes() if round else history.create())), None
            ):
                return None, difference
            t, d = references(trial, "t", history.columns), references(trial, "d", history.d_columns)
            steps = self.change_rollups(rng, trial, history, t) if has_rollups else iter(())
            if difference := next(filter(None, map(trial.apply, steps)), None):
                return None, difference
            # An index changes the order in which conditions are tested, and so which rows can fail.
            queries = Queries(rng, t, d, can_fail=not history.indexed, sort_key=history.sort_key)
            is_busy = rng.random() < (0.4 if has_rollups else 0.05) and "traffic" not in self.without
            if outcome := self.ask(rng, trial, history, queries, is_busy):
                return outcome
        difference = trial.verify()
        return (None, difference) if difference else None

    def try_seed(self, seed: int) -> None:
        rng = Random(seed)
        database = rng.choices(list(DATABASES), [8, 4, 4 * self.has_icu, 2, 1])[0]
        if database not in self.databases:
            create_database(database, self.args.method)
            self.databases.add(database)
        trial = Trial(database, self.args.method)
        if failure := self.play(seed, rng, trial):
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
            has_rollups = self.args.rollups > 0 and "rollups" not in self.without
            for kind in ["grouped in batches", "joined in batches", "parallel"] + ["answered by rollups"] * has_rollups:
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
    parser.add_argument("--rollups", type=float, default=0.3, help="the share of seeds whose table has rollups")
    parser.add_argument("--without", nargs="+", default=[], choices=FEATURES, help="features to leave out")
    parser.add_argument(
        "--method", default="columnstore", choices=["columnstore", "heap"], help="heap tests the generator itself"
    )
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit(0 if Run(parse_arguments()).main() else 1)
