"""The size of a workload's first table once it is cold, beside DuckDB's Parquet file with zstd, column by column."""

import argparse
import sys
import tempfile
from pathlib import Path

from engines import DuckDB, Postgres, Workload, add_workload_arguments, open_workload
from measure import timed, verdict


def parquet_sizes(workload: Workload, table: str) -> tuple[int, dict[str, int]]:
    """The file's bytes, and each column's."""
    peer = DuckDB(workload, reuse=True)
    if not peer.loaded():
        peer.load()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "peer.parquet"
        peer.run(f"COPY {table} TO '{file}' (FORMAT parquet, COMPRESSION zstd)")
        columns = peer.run(
            f"SELECT path_in_schema, sum(total_compressed_size) FROM parquet_metadata('{file}') GROUP BY 1"
        )
        return file.stat().st_size, {name: int(size) for name, size in columns}


def column_sizes(engine: Postgres, table: str) -> dict[str, int]:
    rows = engine.run(f"SELECT column_name, bytes FROM columnstore.columns WHERE table_name = '{table}'::regclass")
    return {name: int(size) for name, size in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--time-column", default="ts", help="all its values must be in the past")
    args = parser.parse_args()

    workload = open_workload(args)
    table = workload.tables[0]
    parquet, parquet_columns = parquet_sizes(workload, table)
    engine = Postgres(workload, "columnstore", workload.schema, reuse=False, timeout=0)
    engine.load()
    contents = f"SELECT count(*), sum(hashtextextended(whole_row::text, 0)) FROM {table} whole_row"
    size = f"SELECT pg_total_relation_size('{table}')"
    hot, hot_columns, hot_contents = engine.run(size)[0][0], column_sizes(engine, table), engine.run(contents)

    engine.con.execute(
        "SELECT columnstore.configure(%s, time_column => %s, cold_after => '0')", (table, args.time_column)
    )
    seconds, _ = timed(engine.compact)
    cold, cold_columns = engine.run(size)[0][0], column_sizes(engine, table)
    if engine.run(contents) != hot_contents:
        sys.exit("the cold table has other rows")

    print(f"{'MB':20}{'hot':>10}{'cold':>10}{'Parquet':>10}")
    lines = [(name, hot_columns[name], cold_columns[name], parquet_columns.get(name, 0)) for name in hot_columns]
    for name, *sizes in [*lines, ("file", hot, cold, parquet)]:
        print(f"{name:20}" + "".join(f"{nbytes / 1e6:10.2f}" for nbytes in sizes))
    text, is_met = verdict(cold / parquet, 1, at_most=True)
    print(f"cooled in {seconds:.1f} s; size over Parquet's: {text}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
