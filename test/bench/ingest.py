"""Steady single-row inserts beside lookups and updates, with nothing but the background workers to keep up."""

import argparse
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from measure import Schema, verdict
from serve import DEFINITIONS, SCRIPTS

UPDATE = "UPDATE daily SET views = views + 1 WHERE video_id = :video AND day = DATE '2026-01-01' + :video % 100"
STATUS = "SELECT log_rows, sorted_runs, file_bytes FROM columnstore.table_info('daily')"
TOTALS = "SELECT compactions, compacted_rows, pg_current_wal_insert_lsn() - '0/0' FROM columnstore.status_info('daily')"
NPERIODS = 10
MAX_P99_RATIO = 3

# The last third may reach this much more than the first: a log or a list of runs that is not bounded reaches thrice.
MAX_LATE_GROWTH = 2

# Without compaction the load runs in bursts, so that the log is no longer than it gets with compaction.
NBURSTS, BURST_SECONDS = 5, 3


@dataclass
class Load:
    """What one run of the load measured."""

    latencies: list[int] = field(default_factory=list)  # of lookups, in microseconds
    samples: list[tuple[int, ...]] = field(default_factory=list)  # of STATUS
    inserts_per_second: float = 0
    updates_per_second: float = 0


def check_visibility(writer: Schema, reader: Schema) -> None:
    """Video 0 is this function's own."""
    count = "SELECT count(*) FROM daily WHERE video_id = 0"
    before = reader.run(count)[0][0]
    writer.run(SCRIPTS["insert"].replace(":video", "0"))
    if reader.run(count) != [(before + 1,)]:
        sys.exit("a commit was not visible to the next query")


def run_load(schema: Schema, seconds: int, args: argparse.Namespace) -> Load:
    def rate(script: str, per_second: int, *options: str) -> float:
        script = f"\\set video random(1, {args.videos})\n{script}"
        return schema.rate(script, seconds, "-c1", f"-R{per_second}", *options)

    load = Load()
    reader = Schema(schema.schema, schema.name, reuse=True)
    with ThreadPoolExecutor() as pool, tempfile.TemporaryDirectory() as logs:
        inserts = pool.submit(rate, SCRIPTS["insert"], args.inserts)
        updates = pool.submit(rate, UPDATE, args.updates)
        lookups = pool.submit(rate, SCRIPTS["counter"], args.lookups, "--log", f"--log-prefix={logs}/lookups")
        while not inserts.done():
            check_visibility(schema, reader)
            load.samples.append(schema.run(STATUS)[0])
            time.sleep(0.5)
        load.inserts_per_second, load.updates_per_second = inserts.result(), updates.result()
        lookups.result()

        # The third field is the time since a lookup was scheduled, and the last is how late it was sent.
        with next(Path(logs).iterdir()).open() as log:
            load.latencies = [int(fields[2]) - int(fields[-1]) for fields in map(str.split, log)]
    return load


def percentile(latencies: list[int], permille: int) -> float:
    return statistics.quantiles(latencies, n=1000)[permille - 1]


def peaks(samples: list[tuple[int, ...]], part: int, nparts: int) -> list[int]:
    chosen = samples[len(samples) * part // nparts : len(samples) * (part + 1) // nparts]
    return [max(column) for column in zip(*chosen, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=100000, help="each has 100 daily rows to begin with")
    parser.add_argument("--seconds", type=int, default=600)
    for name, default in [("inserts", 5000), ("updates", 100), ("lookups", 2000)]:
        parser.add_argument(f"--{name}", type=int, default=default, help="per second")
    args = parser.parse_args()

    schema = Schema("ingest", "columnstore", reuse=False)
    schema.create(";".join(DEFINITIONS["columnstore"]).format(videos=args.videos), major=True)
    schema.run("SELECT columnstore.configure('daily', auto_compact => false)")
    undisturbed = []
    for _ in range(NBURSTS):
        undisturbed += run_load(schema, BURST_SECONDS, args).latencies
        schema.compact()
    schema.run("SELECT columnstore.reset('daily', 'auto_compact')")

    before = schema.run(TOTALS)[0]
    load = run_load(schema, args.seconds, args)
    ncompactions, nrewritten, wal_bytes = (int(b - a) for a, b in zip(before, schema.run(TOTALS)[0], strict=True))
    nrows = (load.inserts_per_second + load.updates_per_second) * args.seconds

    print(f"{'peak':>8}{'log rows':>12}{'sorted runs':>13}{'MB':>8}")
    for period in range(NPERIODS):
        log_rows, runs, size = peaks(load.samples, period, NPERIODS)
        print(f"{args.seconds * (period + 1) // NPERIODS:6} s{log_rows:12}{runs:13}{size / 1e6:8.1f}")
    print(f"{'lookup, microseconds':22}{'p50':>8}{'p99':>8}{'p99.9':>8}")
    for name, latencies in [("without compaction", undisturbed), ("with compaction", load.latencies)]:
        print(f"{name:22}" + "".join(f"{percentile(latencies, permille):8.0f}" for permille in (500, 990, 999)))
    print(f"{len(load.samples)} commits were checked, and each was visible to the next query")
    print(
        f"write amplification: {ncompactions} compactions wrote {nrewritten / nrows:.1f} rows for each new one; "
        f"{wal_bytes / nrows:.0f} bytes of WAL a row in all"
    )
    first, last = peaks(load.samples, 0, 3), peaks(load.samples, 2, 3)
    verdicts = {
        "inserts made over those asked for": verdict(load.inserts_per_second / args.inserts, 0.98),
        "longest log, last third over first": verdict(last[0] / first[0], MAX_LATE_GROWTH, at_most=True),
        "most runs, last third over first": verdict(last[1] / first[1], MAX_LATE_GROWTH, at_most=True),
        "p99 with compaction over that without": verdict(
            percentile(load.latencies, 990) / percentile(undisturbed, 990), MAX_P99_RATIO, at_most=True
        ),
    }
    for name, (text, _) in verdicts.items():
        print(f"{name}: {text}")
    return 0 if all(met for _, met in verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
