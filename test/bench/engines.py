"""A workload's data, and the engines that load it and answer its queries."""

import argparse
import datetime
import hashlib
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import duckdb
import psycopg
from measure import Rows, Schema, timed

CACHE = Path(os.environ["BENCH_CACHE"])
HOT_RUNS = 3
MACROS = """
CREATE MACRO scale() AS {scale}::double;
CREATE MACRO draw(key, salt) AS hash(xor(hash(key::bigint), hash(salt::bigint + 1000 * {seed} + 77777777777)));
CREATE MACRO unit(key, salt) AS (draw(key, salt) >> 11)::double / 9007199254740992;
CREATE MACRO pick(key, salt, n) AS floor(unit(key, salt) * n)::bigint;
CREATE MACRO skewed(key, salt, n) AS floor(pow(n, unit(key, salt)))::bigint;
"""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def open_duckdb(path: Path | str) -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(str(path), config={"autoinstall_known_extensions": False})
    con.execute("SET enable_progress_bar = false")
    return con


def read_queries(file: Path) -> dict[str, str]:
    return dict(re.findall(r"^-- (\w+)\n(.+);$", file.read_text(), re.MULTILINE)) if file.exists() else {}


class Workload:
    """A folder with schema.sql, queries.sql, generate.sql (DuckDB's SQL) and perhaps a download script.

    A file duckdb_queries.sql restates the queries that DuckDB spells otherwise.
    """

    def __init__(self, folder: Path, scale: float, seed: int) -> None:
        self.schema = (folder / "schema.sql").read_text()
        self.tables: list[str] = re.findall(r"CREATE TABLE (\w+)", self.schema, re.IGNORECASE)
        self.queries = read_queries(folder / "queries.sql")
        self.restated = {self.queries[name]: sql for name, sql in read_queries(folder / "duckdb_queries.sql").items()}
        recipe = MACROS.format(scale=scale, seed=seed) + (folder / "generate.sql").read_text()
        self.name = f"{folder.name}_{digest(recipe + self.schema)}"
        self.data = CACHE / self.name
        if not (self.data / "complete").exists():
            self.generate(folder, recipe)

    def generate(self, folder: Path, recipe: str) -> None:
        print(f"generating {self.name}", file=sys.stderr)
        self.data.mkdir(parents=True, exist_ok=True)
        if (folder / "download").exists():
            subprocess.run([folder / "download"], cwd=self.data, check=True)
        con = open_duckdb(":memory:")
        con.execute(f"SET file_search_path = '{self.data}'; SET temp_directory = '{self.data}/tmp'")
        con.execute(recipe)
        for table in self.tables:
            con.execute(f"COPY {table} TO '{self.csv(table)}' (HEADER false)")
        con.close()
        (self.data / "complete").touch()

    def csv(self, table: str) -> Path:
        return self.data / f"{table}.csv"


class DuckDB:
    """One warm connection to a database file, with DuckDB's defaults: every core, most of the memory."""

    name = "duckdb"

    def __init__(self, workload: Workload, reuse: bool) -> None:
        self.workload = workload
        self.file = workload.data / "peer.duckdb"
        if not reuse:
            self.file.unlink(missing_ok=True)
        self.con = open_duckdb(self.file)

    def loaded(self) -> bool:
        return bool(self.run("SHOW TABLES"))

    def load(self) -> None:
        self.con.execute("BEGIN;" + self.workload.schema.replace("jsonb", "json").replace("text[]", "text"))
        for table in self.workload.tables:
            options = "AUTO_DETECT false, HEADER false, ESCAPE '\"', ALLOW_QUOTED_NULLS false"
            self.con.execute(f"COPY {table} FROM '{self.workload.csv(table)}' ({options})")
        self.con.execute("COMMIT; CHECKPOINT")

    def size(self) -> int:
        return self.file.stat().st_size

    def run(self, sql: str) -> Rows:
        return self.con.execute(self.workload.restated.get(sql, sql)).fetchall()


class Postgres(Schema):
    """The workload's tables under one access method, in a schema of their own, on the server that PG* names."""

    def __init__(self, workload: Workload, method: str, definition: str, reuse: bool, timeout: int = 60) -> None:
        super().__init__(f"{workload.name}_{method}_{digest(definition)}", method, reuse)
        self.workload, self.definition, self.timeout = workload, definition, timeout
        if method != "columnstore":  # peers get the tuning that anyone would give them; we run on our defaults
            self.con.execute("SET work_mem = '1GB'")
        self.con.execute(f"SET statement_timeout = '{self.timeout}s'")

    def load(self) -> None:
        self.con.execute("SET statement_timeout = 0")
        self.con.pgconn.nonblocking = 0  # else libpq queues the whole file, and moves the queue at every send
        with self.con.transaction():
            self.con.execute(f"CREATE SCHEMA {self.schema};" + self.definition)
            for table in self.workload.tables:
                command = f"COPY {table} FROM STDIN (FORMAT csv)"
                with self.con.cursor().copy(command) as copy, self.workload.csv(table).open("rb") as file:
                    while block := file.read(1 << 17):
                        copy.write(block)
        self.compact()
        for table in self.workload.tables:
            self.con.execute(f"VACUUM (ANALYZE) {table}")
        self.con.execute(f"SET statement_timeout = '{self.timeout}s'")


def same_value(a: Any, b: Any) -> bool:
    if isinstance(a, float) or isinstance(b, float):
        return a is not None and b is not None and math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12)
    if isinstance(a, datetime.date) and type(a) is not type(b):
        return str(a)[:10] == str(b)[:10]
    return bool(a == b)


def same_rows(a: Rows, b: Rows) -> bool:
    return len(a) == len(b) and all(len(x) == len(y) and all(map(same_value, x, y)) for x, y in zip(a, b, strict=True))


def hot_time(engine: DuckDB | Postgres, sql: str, timeout: int) -> tuple[float, list[Rows]]:
    """The best time after a warm-up, and every run's answer. A query of over two seconds is repeated only once."""
    try:
        runs = [timed(lambda: engine.run(sql))]
        runs += [timed(lambda: engine.run(sql)) for _ in range(1 if runs[0][0] > 2 else HOT_RUNS)]
    except psycopg.errors.QueryCanceled:
        return float(timeout), []
    return min(seconds for seconds, _ in runs[1:]), [rows for _, rows in runs]


def add_workload_arguments(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    folder_help = "a folder, or a name under workloads/"
    parser.add_argument("workload", nargs="?" if default else None, default=default, help=folder_help)
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--seed", type=int, default=0)


def open_workload(args: argparse.Namespace) -> Workload:
    folder = Path(args.workload) if "/" in args.workload else Path(__file__).parent / "workloads" / args.workload
    if not (folder / "schema.sql").exists():
        sys.exit(f"{folder} is not a workload: it has no schema.sql")
    return Workload(folder.resolve(), args.scale, args.seed)
