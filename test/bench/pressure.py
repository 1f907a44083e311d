"""Queries under pressure: with a small memory budget, when cancelled, and in many sessions at once.

The server must be on this machine and otherwise idle, because memory is read from /proc and /dev/shm.
"""

import argparse
import contextlib
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from engines import Postgres, add_workload_arguments, hot_time, open_workload, same_rows
from measure import Rows, private_bytes, timed, verdict, with_peak

MAX_SLOWDOWN = 4
MAX_CANCEL_MS = 200


def server_bytes(engine: Postgres) -> int:
    """The private memory of the session and its parallel workers, and all dynamic shared memory."""
    return private_bytes(engine.con.info.backend_pid) + shutil.disk_usage("/dev/shm").used


def cancel_ms(engine: Postgres, sql: str, seconds: float) -> float:
    """The longest that the query runs on after a cancel, at three points of its course."""
    worst = 0.0
    for share in 0.25, 0.5, 0.85:
        limit_ms = max(1, round(seconds * share * 1000))
        started = time.perf_counter()
        with contextlib.suppress(psycopg.errors.QueryCanceled):
            engine.con.execute(f"SET LOCAL statement_timeout = {limit_ms}; {sql}")
        worst = max(worst, (time.perf_counter() - started) * 1000 - limit_ms)
        with contextlib.suppress(psycopg.errors.QueryCanceled):  # a time-out at the very end hits the next statement
            engine.con.execute("SELECT")
    return worst


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--only", help="query names, separated by commas")
    parser.add_argument("--budget", type=int, default=64, help="columnstore.memory_budget, in MB")
    parser.add_argument("--sessions", type=int, default=20, help="these run the slowest query at once")
    parser.add_argument("--reuse", action="store_true", help="keep tables that are already loaded")
    args = parser.parse_args()
    workload = open_workload(args)

    def connect(reuse: bool = True) -> Postgres:
        return Postgres(workload, "columnstore", workload.schema, reuse, timeout=600)

    engine = connect(args.reuse)
    if not engine.loaded():
        engine.load()

    def measure(sql: str) -> tuple[float, float, float, float]:
        seconds, answers = hot_time(engine, sql, engine.timeout)
        tight = connect()  # a new process, whose allocator holds nothing from earlier queries
        tight.run(f"SET columnstore.memory_budget = '{args.budget}MB'")
        idle = server_bytes(tight)
        rows, peak = with_peak(lambda: tight.run(sql), lambda: server_bytes(tight))
        if not same_rows(answers[0], rows):
            sys.exit(f"the budget changed the answer to: {sql}")
        tight_seconds = hot_time(tight, sql, tight.timeout)[0]
        tight.con.close()
        return seconds * 1000, tight_seconds * 1000, (peak - idle) / 2**20, cancel_ms(engine, sql, seconds)

    figures = {}
    print(f"{'':22}{'default, ms':>13}{'budget, ms':>13}{'budget, MB':>13}{'cancel, ms':>13}")
    for name in args.only.split(",") if args.only else workload.queries:
        figures[name] = measure(workload.queries[name])
        print(f"{name:22}" + "".join(f"{figure:13.1f}" for figure in figures[name]), flush=True)

    all_met = True
    for title, goal, ratios in [
        ("time under the budget", MAX_SLOWDOWN, [(f[1] / f[0], name) for name, f in figures.items()]),
        ("memory over the budget", 1, [(f[2] / args.budget, name) for name, f in figures.items()]),
        (f"cancel over {MAX_CANCEL_MS} ms", 1, [(f[3] / MAX_CANCEL_MS, name) for name, f in figures.items()]),
    ]:
        text, met = verdict(max(ratios)[0], goal, at_most=True)
        print(f"worst {title}: {text} ({max(ratios)[1]})")
        all_met &= met

    slowest = max(figures, key=lambda name: figures[name][0])
    sessions = [connect() for _ in range(args.sessions)]

    def run_all() -> list[Rows]:
        with ThreadPoolExecutor(max(1, args.sessions)) as pool:
            return list(pool.map(lambda session: session.run(workload.queries[slowest]), sessions))

    seconds, answers = timed(run_all)
    if not all(same_rows(answers[0], rows) for rows in answers):
        sys.exit(f"{slowest}: the sessions disagree")
    print(f"{args.sessions} sessions ran {slowest} in {seconds:.1f} s")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
