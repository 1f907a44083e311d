"""The time of everything that users call, beside heap, on tables of several shapes.

The server must be on this machine: it reads and writes the files of COPY, and its tables are evicted from the page
cache.
"""

import argparse
import fnmatch
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psycopg
from engines import Workload
from measure import METHODS, Schema, timed, verdict
from writes import ROW, TABLE

GOAL = 1.5
# docs/benchmarks.md gives the reason.
OTHER_GOALS = {"ten_rows/new_session": 3.0, "ten_rows/cold_report": 3.0, "ten_rows/cold_copy_out": 3.0}
# An operation is repeated for this long, and its median time counts.
SECONDS = 0.4
MIN_NROUNDS = 4
MAX_NROUNDS = 200
# One that takes this long, with its preparation, is not repeated.
LONG_SECONDS = 8
NVALUES = 1000


@dataclass
class Shape:
    """A table's definition, which says {t} for its name, and a query or a CSV file for its rows."""

    definition: str
    rows: str | Path
    key: str = "id"
    group: str = "status"
    measure: str = "quantity"


def shapes(nrows: int) -> dict[str, Callable[[], Shape]]:
    orders = TABLE.replace("orders", "{t}")

    def order_rows(count: int) -> str:
        return f"SELECT {ROW} FROM generate_series(1, {count}::bigint) id"

    def web() -> Shape:
        workload = Workload(Path(__file__).parent / "workloads/web", nrows / 10_000_000, 0)
        definition = workload.schema.replace("pageviews", "{t}")
        return Shape(definition, workload.csv("pageviews"), "view_id", "phone_model", "screen_width")

    def columns() -> Shape:
        kinds = [("int", "hashint8(id + {}) & 1023"), ("float8", "(hashint8(id + {}) & 8191) / 100.0::float8")]
        kinds += [("text", "'kind ' || (hashint8(id + {}) & 63)"), ("bigint", "id * {}")]
        names = "".join(f", c{i} {kinds[i % 4][0]}" for i in range(999))
        # Half of the values are null, or heap could not hold the rows.
        values = "".join(f", CASE WHEN hashint8(id - {i}) > 0 THEN {kinds[i % 4][1].format(i)} END" for i in range(999))
        rows = f"SELECT id{values} FROM generate_series(1, {nrows // 100}::bigint) id"
        return Shape(f"CREATE TABLE {{t}} (id bigint{names})", rows, group="c2", measure="c996")

    def partitions() -> Shape:
        step = max(1, nrows // 1000)
        parts = "".join(
            f"; CREATE TABLE {{t}}_{i} PARTITION OF {{t}} FOR VALUES FROM ({i * step + 1}) TO ({(i + 1) * step + 1})"
            for i in range(1000)
        )
        return Shape(f"{orders} PARTITION BY RANGE (id){parts}", order_rows(step * 1000))

    return {
        "ten_rows": lambda: Shape(orders, order_rows(10)),
        "small": lambda: Shape(orders, order_rows(5000)),
        "large": lambda: Shape(orders, order_rows(nrows)),
        "web": web,
        "1000_columns": columns,
        "1000_partitions": partitions,
    }


class Side:
    """One method's table t of one shape, and its table scratch for the operations that write."""

    def __init__(self, method: str, name: str, shape: Shape, folder: Path, args: argparse.Namespace) -> None:
        self.shape, self.folder = shape, folder
        self.db = Schema(f"breadth_{name}_{method}_{args.rows}", method, args.reuse)
        self.run("SET synchronous_commit = off; SET jit = off")
        if not self.db.loaded():
            self.run(f"CREATE SCHEMA {self.db.schema}; {self.definition('t')}")
            self.run(self.definition("scratch"))
            self.load()
            self.db.settle()
            self.run("ANALYZE t")

    def load(self) -> None:
        if isinstance(self.shape.rows, str):
            self.run(f"INSERT INTO t {self.shape.rows}")
            return
        with self.db.con.cursor().copy("COPY t FROM STDIN (FORMAT csv)") as copy, self.shape.rows.open("rb") as file:
            shutil.copyfileobj(file, copy)

    def definition(self, table: str) -> str:
        return self.shape.definition.format(t=table)

    def run(self, sql: str) -> None:
        """Receive the result, but spend no time on converting it."""
        result = self.db.con.pgconn.exec_(sql.format(**vars(self.shape)).encode() if "{" in sql else sql.encode())
        if result.error_message:
            raise RuntimeError(result.error_message.decode())

    def time(self, sql: str, before: tuple[str, ...] = (), after: str = "") -> float:
        for step in before:
            self.run(step)
        seconds, _ = timed(lambda: self.run(sql))
        self.run(after)
        return seconds

    def copy_in(self, style: str) -> float:
        file = self.folder / style
        if not file.exists():
            self.run(f"COPY (TABLE t) TO '{file}' (FORMAT {style})")
        return self.time(f"COPY scratch FROM '{file}' (FORMAT {style})", before=("TRUNCATE scratch",))

    def copy_out(self, style: str) -> float:
        [(is_partitioned,)] = self.db.run("SELECT relkind = 'p' FROM pg_class WHERE oid = 't'::regclass")
        return self.time(f"COPY {'(TABLE t)' if is_partitioned else 't'} TO '/dev/null' (FORMAT {style})")

    def insert_values(self) -> float:
        file = self.folder / "values"
        if not file.exists():
            cursor = psycopg.ClientCursor(self.db.con)
            rows = self.db.run(f"TABLE t LIMIT {NVALUES}")
            template = "(" + ", ".join(["%s"] * len(rows[0])) + ")"
            file.write_text(", ".join(cursor.mogrify(template, row) for row in rows))
        values = file.read_text().replace("{", "{{").replace("}", "}}")
        return self.time(f"INSERT INTO scratch VALUES {values}")

    def on_copy(self, sql: str, *before: str) -> float:
        """Time a change to a settled copy of the table."""
        return self.time(sql, ("TRUNCATE scratch", "INSERT INTO scratch TABLE t", "VACUUM scratch", *before))

    def dump(self) -> float:
        command = ["pg_dump", "--data-only", f"--table={self.db.schema}.t*", "--file=/dev/null", "--no-sync"]
        return timed(lambda: subprocess.run(command, check=True))[0]

    def in_new_session(self, sql: str) -> float:
        """Connecting counts, as it does for a client without a pool."""

        def visit() -> None:
            with psycopg.connect(autocommit=True, options=os.environ.get("PGOPTIONS", "") + " -c jit=off") as con:
                con.execute(f"SET search_path = {self.db.schema}; {sql.format(**vars(self.shape))}")

        return timed(visit)[0]

    def cold(self, sql: str) -> float:
        """A table that moves to another tablespace and back leaves no page in shared buffers."""
        self.run("SET allow_in_place_tablespaces = on")
        self.run("CREATE TABLESPACE breadth LOCATION ''")
        tables = [table for table, _ in self.db.stored_tables() if not table.startswith("scratch")]
        for tablespace in ("breadth", "pg_default"):
            self.run(";".join(f"ALTER TABLE {table} SET TABLESPACE {tablespace}" for table in tables))
        self.run("DROP TABLESPACE breadth")
        self.run("CHECKPOINT")
        for table in tables:
            [parts] = self.db.run(f"SELECT current_setting('data_directory'), pg_relation_filepath('{table}')")
            path = Path(*parts)
            for segment in [path, *path.parent.glob(path.name + ".*")]:
                with segment.open("rb") as file:
                    os.fsync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return self.in_new_session(sql)


REPORT = "SELECT {group}, count(*), sum({measure}) FROM t GROUP BY 1 ORDER BY 1"
LOOKUP = "SELECT * FROM t WHERE {key} = 7"

OPERATIONS: dict[str, Callable[[Side], float]] = {
    "copy_in_text": lambda side: side.copy_in("text"),
    "copy_in_csv": lambda side: side.copy_in("csv"),
    "copy_in_binary": lambda side: side.copy_in("binary"),
    "copy_out_text": lambda side: side.copy_out("text"),
    "copy_out_csv": lambda side: side.copy_out("csv"),
    "copy_out_binary": lambda side: side.copy_out("binary"),
    "select_all": lambda side: side.time("TABLE t"),
    "select_first": lambda side: side.time("TABLE t LIMIT 100"),
    "lookup": lambda side: side.time(LOOKUP),
    "report": lambda side: side.time(REPORT),
    "plan_lookup": lambda side: side.time(f"EXPLAIN {LOOKUP}"),
    "plan_report": lambda side: side.time(f"EXPLAIN {REPORT}"),
    "new_session": lambda side: side.in_new_session(LOOKUP),
    "insert_values": Side.insert_values,
    "insert_select": lambda side: side.time("INSERT INTO scratch TABLE t", before=("TRUNCATE scratch",)),
    "update": lambda side: side.on_copy("UPDATE scratch SET {measure} = 1 WHERE {key} % 10 = 3"),
    "delete": lambda side: side.on_copy("DELETE FROM scratch WHERE {key} % 10 = 3"),
    "create_index": lambda side: side.time("CREATE INDEX i ON t ({measure})", after="DROP INDEX i"),
    "analyze": lambda side: side.time("ANALYZE t"),
    "vacuum_idle": lambda side: side.time("VACUUM t"),
    "vacuum": lambda side: side.on_copy("VACUUM scratch", "DELETE FROM scratch WHERE {key} % 10 = 3"),
    "pg_dump": Side.dump,
    "cold_report": lambda side: side.cold(REPORT),
    "cold_copy_out": lambda side: side.cold("COPY (TABLE t) TO '/dev/null' (FORMAT binary)"),
}


def median_times(operation: Callable[[Side], float], sides: list[Side]) -> list[float]:
    """The sides take turns.  The first round only warms up, unless it is the only one."""
    rounds: list[list[float]] = []
    elapsed = 0.0
    while len(rounds) < MIN_NROUNDS or (elapsed < SECONDS and len(rounds) < MAX_NROUNDS):
        seconds, times = timed(lambda: [operation(side) for side in sides])
        elapsed += seconds if rounds else 0
        rounds.append(times)
        if seconds > LONG_SECONDS:
            break
    return [statistics.median(times) for times in zip(*(rounds[1:] or rounds), strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large shapes")
    parser.add_argument("--only", nargs="*", default=["*"], help="patterns of SHAPE/OPERATION, such as 'large/copy*'")
    parser.add_argument("--reuse", action="store_true", help="keep tables that are already loaded")
    args = parser.parse_args()

    all_met = True
    print(f"{'milliseconds':34}" + "".join(f"{method:>13}" for method in METHODS))
    for name, make_shape in shapes(args.rows).items():
        chosen = [op for op in OPERATIONS if any(fnmatch.fnmatch(f"{name}/{op}", pattern) for pattern in args.only)]
        if not chosen:
            continue
        with tempfile.TemporaryDirectory() as folder:
            Path(folder).chmod(0o777)
            shape = make_shape()
            sides = [Side(method, name, shape, Path(folder), args) for method in METHODS]
            if len({str(side.db.run(REPORT.format(**vars(shape)))) for side in sides}) > 1:
                raise RuntimeError(f"the tables of {name} differ")
            for operation in chosen:
                heap, columnstore = median_times(OPERATIONS[operation], sides)
                text, met = verdict(columnstore / heap, OTHER_GOALS.get(f"{name}/{operation}", GOAL), at_most=True)
                print(f"{name + '/' + operation:34}{heap * 1000:13.3f}{columnstore * 1000:13.3f}   {text}", flush=True)
                all_met &= met
            for side in sides:
                side.run("TRUNCATE scratch")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
