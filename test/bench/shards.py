"""One table beside the same rows on shards behind postgres_fdw: the answers, the times and what runs where.

The server that PG* names holds the one table and is the shards' coordinator.  "make shards" starts them all.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from typing import Any

import psycopg
from engines import Postgres, Workload, add_workload_arguments, hot_time, open_workload, same_rows
from measure import timed

Node = dict[str, Any]

# What docs/scaling.md recommends.
SERVER_OPTIONS = "async_capable 'true', fetch_size '10000', batch_size '1000', use_remote_estimate 'true'"


def nodes(plan: Node) -> Iterator[Node]:
    yield plan
    for child in plan.get("Plans", []):
        yield from nodes(child)


def explain(con: psycopg.Connection[Any], sql: str) -> list[Node]:
    return list(nodes(con.execute(f"EXPLAIN (VERBOSE, FORMAT JSON) {sql}").fetchall()[0][0][0]["Plan"]))


class Sharded(Postgres):
    """The one table of a workload, partitioned by the hash of a key over foreign tables."""

    def __init__(self, workload: Workload, key: str, hosts: list[str], timeout: int) -> None:
        definition = workload.schema.rstrip().removesuffix(";") + f" PARTITION BY HASH ({key});"
        super().__init__(workload, "heap", definition, reuse=False, timeout=timeout)
        self.key, self.hosts, self.table = key, hosts, workload.tables[0]
        self.shards = [psycopg.connect(host=host, autocommit=True) for host in hosts]
        self.run("RESET work_mem; SET enable_partitionwise_aggregate = on")

    def fill(self, source: str) -> None:
        self.run(f"SET statement_timeout = 0; CREATE SCHEMA {self.schema}; {self.definition}")
        self.run("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
        for i, (host, shard) in enumerate(zip(self.hosts, self.shards, strict=True)):
            shard.execute("CREATE EXTENSION columnstore; SET default_table_access_method = columnstore")
            shard.execute(self.workload.schema)
            self.run(f"""
                CREATE SERVER shard{i} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}', {SERVER_OPTIONS});
                CREATE USER MAPPING FOR CURRENT_USER SERVER shard{i};
                CREATE FOREIGN TABLE shard{i} PARTITION OF {self.table}
                    FOR VALUES WITH (MODULUS {len(self.hosts)}, REMAINDER {i})
                    SERVER shard{i} OPTIONS (schema_name 'public', table_name '{self.table}')""")
        self.run(f"INSERT INTO {self.table} TABLE {source}.{self.table}")
        for shard in self.shards:
            shard.execute("CALL columnstore.compact()")
            shard.execute("VACUUM (ANALYZE)")
        self.run(f"ANALYZE {self.table}; SET statement_timeout = '{self.timeout}s'")

    def groups_by_key(self, sql: str) -> bool:
        """Whether one table's plan for the query has a grouping that includes the key."""
        keys = [key for node in explain(self.shards[0], sql) for key in node.get("Group Key", [])]
        return any(re.fullmatch(rf"(\w+\.)?{self.key}", key) for key in keys)

    def placement(self, sql: str) -> tuple[list[str], list[str]]:
        """What the shards do for a query, and what they should do but do not."""
        scans = [node for node in explain(self.con, sql) if "Remote SQL" in node]
        remote = [scan["Remote SQL"] for scan in scans]
        # postgres_fdw reads through a cursor, which is planned differently.
        plans = [explain(self.shards[0], f"DECLARE c CURSOR FOR {query}") for query in remote]
        providers = [{node.get("Custom Plan Provider") for node in plan} for plan in plans]
        done = {
            "filter": all(" WHERE " in query for query in remote) and not any("Filter" in scan for scan in scans),
            "grouping": all(scan.get("Relations", "").startswith("Aggregate") for scan in scans),
            "limit": all(" LIMIT " in query for query in remote),
            "async": all(scan["Async Capable"] for scan in scans),
        }
        faults = {
            "filter not on the shards": " WHERE " in sql and not done["filter"],
            "grouping not on the shards": self.groups_by_key(sql) and not done["grouping"],
            "scan not vectorized": not all("ColumnstoreScan" in found for found in providers),
            "filter not vectorized": any("Filter" in node and "Columns" in node for plan in plans for node in plan),
            "grouping not vectorized": done["grouping"] and not all("ColumnstoreAgg" in found for found in providers),
        }
        return [f"{len(scans)} of {len(self.shards)}"] + [k for k in done if done[k]], [k for k in faults if faults[k]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--shard", action="append", required=True, metavar="HOST", help="an empty server; repeat it")
    parser.add_argument("--key", default="site_id", help="the column whose hash chooses the shard")
    parser.add_argument("--only", help="query names, separated by commas")
    parser.add_argument("--timeout", type=int, default=600, help="seconds for one query")
    args = parser.parse_args()

    workload = open_workload(args)
    if len(workload.tables) != 1:
        parser.error("the workload must have one table")
    single = Postgres(workload, "columnstore", workload.schema, reuse=False, timeout=args.timeout)
    single.load()
    sharded = Sharded(workload, args.key, args.shard, args.timeout)
    print(f"{len(args.shard)} shards by {args.key}, loaded in {timed(lambda: sharded.fill(single.schema))[0]:.1f} s")

    names = args.only.split(",") if args.only else workload.queries
    nfailed = 0
    print(f"{'hot, ms':22}{'one table':>10}{'shards':>10}  on the shards")
    for name in names:
        sql = workload.queries[name]
        single_seconds, right = hot_time(single, sql, args.timeout)
        sharded_seconds, answers = hot_time(sharded, sql, args.timeout)
        done, faults = sharded.placement(sql)
        if not (right and answers and all(same_rows(right[0], answer) for answer in answers)):
            faults.append("another answer")
        nfailed += bool(faults)
        notes = ", ".join(done) + "".join(f"  FAILED: {fault}" for fault in faults)
        print(f"{name:22}{single_seconds * 1000:10.1f}{sharded_seconds * 1000:10.1f}  {notes}", flush=True)
    print(f"{len(names) - nfailed} passed, {nfailed} failed")
    return 1 if nfailed else 0


if __name__ == "__main__":
    sys.exit(main())
