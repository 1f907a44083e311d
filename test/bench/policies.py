"""The time, WAL and peak private memory of `compact` with each policy: its first run, and one after 100 new rows."""

import argparse
import sys

from measure import Schema, private_bytes, timed, with_peak

ROWS = """
SELECT localtimestamp - (1 - i::float8 / {nrows}) * interval '100 days', hashint4(i) % {ndevices}, 1 FROM {numbers} i"""
ROLLUP = "SELECT date_trunc(''hour'', ts), device % 10, sum(n) FROM rows GROUP BY 1, 2"
POLICIES = {
    "none": "",
    "ttl": "ttl => '50 days'",
    "keep_latest": "keep_latest => 'device'",
    "keep_latest, sorted": "keep_latest => 'device', order_by => 'device'",
    "compact_query": f"compact_after => '50 days', compact_query => '{ROLLUP}'",
}


def compact(schema: Schema) -> str:
    backend = schema.con.info.backend_pid
    start = schema.run("SELECT pg_current_wal_insert_lsn()")[0][0]
    (seconds, _), peak = with_peak(lambda: timed(schema.compact), lambda: private_bytes(backend))
    wal = schema.run(f"SELECT pg_current_wal_insert_lsn() - '{start}'")[0][0]
    return f"{seconds:10.3f}{float(wal) / 1e6:10.1f}{peak / 1e6:10.0f}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", choices=POLICIES)
    args = parser.parse_args()

    def insert(schema: Schema, step: int) -> None:
        numbers = f"generate_series(1, {args.rows}, {step})"
        schema.run("INSERT INTO t " + ROWS.format(nrows=args.rows, ndevices=args.rows // 4, numbers=numbers))

    print(f"{'':20}{'rows left':>10}" + f"{'seconds':>10}{'WAL MB':>10}{'peak MB':>10}" * 2)
    for name in [args.only] if args.only else POLICIES:
        schema = Schema("policies", "columnstore", reuse=False)
        schema.run("CREATE SCHEMA policies; CREATE TABLE t (ts timestamp, device int, n bigint)")
        schema.run("SELECT columnstore.configure('t', auto_compact => false)")
        insert(schema, 1)
        schema.compact()
        if POLICIES[name]:
            schema.run(f"SELECT columnstore.configure('t', time_column => 'ts', {POLICIES[name]})")
        first = compact(schema)
        nleft = schema.run("SELECT count(*) FROM t")[0][0]
        insert(schema, args.rows // 100)
        print(f"{name:20}{nleft:10}{first}{compact(schema)}", flush=True)
        schema.drop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
