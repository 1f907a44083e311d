"""What the benchmarks share: a schema on the server that PG* names, pgbench, and timing."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psycopg

Rows = list[tuple[Any, ...]]

METHODS = ["heap", "columnstore"]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def private_bytes(backend: int) -> int:
    """The resident private memory of a backend on this machine, and of its parallel workers."""
    kilobytes = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):  # it may have just ended
            if process.name == str(backend) or b"worker for PID %d " % backend in (process / "cmdline").read_bytes():
                kilobytes += int(re.findall(r"RssAnon:\s*(\d+)", (process / "status").read_text())[0])
    return kilobytes * 1024


def with_peak(work: Callable[[], Any], gauge: Callable[[], int]) -> tuple[Any, int]:
    """The result of some work, and the highest reading of a gauge while it ran."""
    with ThreadPoolExecutor() as pool:
        future, peak = pool.submit(work), gauge()
        while not future.done():
            peak = max(peak, gauge())
            time.sleep(0.02)
        return future.result(), peak


def verdict(ratio: float, goal: float, at_most: bool = False) -> tuple[str, bool]:
    met = ratio <= goal if at_most else ratio >= goal
    return f"{ratio:.2f}x, goal {'<=' if at_most else '>='} {goal:g}x{'' if met else '  MISSED'}", met


class Schema:
    """A connection that keeps to one schema, in which new tables use one access method."""

    def __init__(self, schema: str, method: str, reuse: bool) -> None:
        self.schema, self.name = schema, method
        self.con = psycopg.connect(autocommit=True, prepare_threshold=None)
        if method == "columnstore":
            self.con.execute("CREATE EXTENSION IF NOT EXISTS columnstore")
        if not reuse:
            self.drop()
        self.con.execute(f"SET search_path = {schema}, public; SET default_table_access_method = {method}")

    def run(self, sql: str) -> Rows:
        cursor = self.con.execute(sql)
        return cursor.fetchall() if cursor.description else [(cursor.rowcount,)]

    def drop(self) -> None:
        self.run(f"DROP SCHEMA IF EXISTS {self.schema} CASCADE")

    def loaded(self) -> bool:
        return bool(self.run(f"SELECT 1 FROM pg_namespace WHERE nspname = '{self.schema}'"))

    def create(self, definition: str, major: bool = False) -> None:
        """Make the schema and its tables, unless they are there."""
        if not self.loaded():
            self.run(f"CREATE SCHEMA {self.schema}; {definition}")
            self.settle(major)

    def stored_tables(self) -> Rows:
        return self.run(
            "SELECT c.oid::regclass::text, amname FROM pg_class c JOIN pg_am a ON a.oid = relam "
            f"WHERE relkind = 'r' AND relnamespace = '{self.schema}'::regnamespace"
        )

    def size(self) -> int:
        return sum(self.run(f"SELECT pg_total_relation_size('{table}')")[0][0] for table, _ in self.stored_tables())

    def compact(self, major: bool = False) -> None:
        for table, method in self.stored_tables():
            if method == "columnstore":
                self.run(f"CALL columnstore.compact('{table}', major => {major})")

    def settle(self, major: bool = False) -> None:
        """Leave no maintenance to be done during the next measurement."""
        self.compact(major)
        for table, _ in self.stored_tables():
            self.run(f"VACUUM (ANALYZE) {table}")
        self.run("CHECKPOINT")

    def pgbench(self, *options: str, script: str = "") -> str:
        """Commits do not wait for the disk, which would hide the difference between access methods."""
        settings = f"-c search_path={self.schema} -c default_table_access_method={self.name} -c synchronous_commit=off"
        environment = os.environ | {"PGOPTIONS": settings}
        done = subprocess.run(["pgbench", *options], input=script, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def rate(self, script: str, seconds: int, *options: str) -> float:
        """Runs of a pgbench script per second, from two clients; an empty script is the standard workload."""
        source = ["--file=-"] if script else []
        output = self.pgbench(
            "-n", "-Mprepared", "-c2", "-j1", f"-T{seconds}", *source, *options, script=script + ";\n"
        )
        return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])
