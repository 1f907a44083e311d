"""Queries that a rollup of web answers, beside DuckDB on the raw rows: at rest, and while rows trickle in.

Also the time to load the table with the rollup, over the time without.
"""

import argparse
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from engines import DuckDB, Postgres, Workload, hot_time, same_rows
from measure import Schema, timed, verdict

FOLDER = Path(__file__).parent / "workloads" / "rollups" / "web"
NSAMPLES = 10000

# Rows that trickle in are copies of the table's own, with an id that none of those has.
SAMPLES = f"""
DROP TABLE IF EXISTS samples;
CREATE TABLE samples USING heap AS
    SELECT row_number() OVER () AS n, p AS view FROM pageviews p WHERE view_id % 101 = 0 LIMIT {NSAMPLES};
UPDATE samples SET view.view_id = -1;
CREATE INDEX ON samples (n)
"""


def speed(peer: dict[str, float], own: dict[str, float]) -> float:
    return statistics.geometric_mean(peer[name] / own[name] for name in own)


def time_at_rest(duckdb: DuckDB, engine: Postgres) -> tuple[dict[str, float], dict[str, float]]:
    peer, own = {}, {}
    for name, sql in engine.workload.queries.items():
        peer[name], (right, *_) = hot_time(duckdb, sql, engine.timeout)
        own[name], answers = hot_time(engine, sql, engine.timeout)
        if not answers or not all(same_rows(right, answer) for answer in answers):
            sys.exit(f"{name}: the answer differs from DuckDB's")
        if ("Rollup: daily",) not in [(line.strip(),) for (line,) in engine.run(f"EXPLAIN {sql}")]:
            sys.exit(f"{name}: the rollup was not used")
    return peer, own


def check_snapshot(engine: Postgres) -> None:
    """In one snapshot, the rollup must give what the raw rows do."""
    engine.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    answers = {name: engine.run(sql) for name, sql in engine.workload.queries.items()}
    engine.run("SET LOCAL columnstore.use_rollups = off")
    for name, sql in engine.workload.queries.items():
        if not same_rows(answers[name], engine.run(sql)):
            sys.exit(f"{name}: the answer differs from that of the raw rows")
    engine.run("COMMIT")


def time_in_trickle(engine: Postgres, seconds: int, per_second: int) -> dict[str, float]:
    """Each query's mean time, not its best: the log grows and is compacted meanwhile."""
    engine.run(SAMPLES)
    script = (
        f"\\set n random(1, {engine.run('SELECT count(*) FROM samples')[0][0]})\n"
        "INSERT INTO pageviews SELECT (view).* FROM samples WHERE n = :n"
    )
    writer = Schema(engine.schema, engine.name, reuse=True)
    times: dict[str, list[float]] = {name: [] for name in engine.workload.queries}
    with ThreadPoolExecutor() as pool:
        inserts = pool.submit(writer.rate, script, seconds, "-c1", f"-R{per_second}")
        while not inserts.done():
            for name, sql in engine.workload.queries.items():
                times[name].append(timed(lambda sql=sql: engine.run(sql))[0])  # type: ignore[misc]
            time.sleep(0.05)
        print(f"{inserts.result():.0f} inserts a second, {len(times[name])} runs of each query")
    check_snapshot(engine)
    engine.run("DROP TABLE samples; DELETE FROM pageviews WHERE view_id = -1")
    engine.compact()
    return {name: statistics.mean(runs) for name, runs in times.items()}


def time_loads(workload: Workload, definitions: list[str], nrounds: int) -> list[float]:
    """The best time of each, taking turns.  The last table is left loaded."""
    seconds: list[list[float]] = [[] for _ in definitions]
    for _ in range(nrounds):
        for place, definition in enumerate(definitions):
            engine = Postgres(workload, "columnstore", definition, reuse=False)
            engine.run("CHECKPOINT")
            seconds[place].append(timed(engine.load)[0])
            if definition != definitions[-1]:
                engine.drop()
    return [min(runs) for runs in seconds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--loads", type=int, default=2, help="of each table; with 0, a loaded one is kept")
    parser.add_argument("--seconds", type=int, default=20, help="of the trickle")
    parser.add_argument("--inserts", type=int, default=1000, help="single-row commits a second")
    args = parser.parse_args()

    workload = Workload(FOLDER, args.scale, args.seed)
    definition = workload.schema + (FOLDER / "rollup.sql").read_text()
    verdicts = {}
    if args.loads > 0:
        plain, rolled = time_loads(workload, [workload.schema + "-- without", definition], args.loads)
        print(f"load: {plain:.1f} s without the rollup, {rolled:.1f} s with it", flush=True)
        verdicts["load time over that without the rollup"] = verdict(rolled / plain, 1.15, at_most=True)

    duckdb, engine = DuckDB(workload, reuse=True), Postgres(workload, "columnstore", definition, reuse=True)
    for each in duckdb, engine:
        if not each.loaded():
            each.load()
    peer, at_rest = time_at_rest(duckdb, engine)
    trickle = time_in_trickle(engine, args.seconds, args.inserts)

    print(f"{'ms':20}{'duckdb':>12}{'at rest':>12}{'trickle':>12}")
    for name in peer:
        print(f"{name:20}" + "".join(f"{times[name] * 1000:12.2f}" for times in (peer, at_rest, trickle)))
    for state, own, goal in ("at rest", at_rest, 20), ("in the trickle", trickle, 5):
        worst, worst_name = min((peer[name] / own[name], name) for name in own)
        verdicts[f"speed {state} (worst {worst:.1f}x, {worst_name})"] = verdict(speed(peer, own), goal)
    for name, (text, _) in verdicts.items():
        print(f"{name}: {text}")
    return 0 if all(met for _, met in verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
