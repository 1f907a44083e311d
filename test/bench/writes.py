"""Row-by-row work and scattered changes: columnstore beside heap with the same indexes."""

import argparse
import sys
from collections.abc import Callable

from measure import METHODS, Schema, timed, verdict

TABLE = """
CREATE TABLE orders (id bigint NOT NULL, customer_id int, shard smallint, placed_at timestamp, status text,
                     country text, reference text, quantity int, price numeric(10,2), weight float8)
"""
# The row of any id.  A shard is a scattered tenth of the rows.
ROW = """
id, hashint8(id) & 1048575, (hashint8(id + 1) & 2147483647) % 10, timestamp '2026-01-01' + id * interval '3 s',
(ARRAY['new', 'paid', 'sent', 'returned'])[1 + (hashint8(id + 2) & 3)], 'country ' || (hashint8(id + 3) & 63),
'ref-' || to_hex(hashint8(id + 4)), 1 + (hashint8(id + 5) & 15), (hashint8(id + 6) & 65535) * 0.01,
(hashint8(id + 7) & 8191) / 100.0::float8
"""
NROUNDS = 3


class Tables:
    """One access method's tables.  Each measurement gives operations or rows per second."""

    def __init__(self, method: str, args: argparse.Namespace) -> None:
        self.nrows: int = args.rows
        self.seconds: int = args.seconds
        self.orders = Schema(f"writes_{method}_{self.nrows}", method, args.reuse)
        self.bank = Schema(f"writes_pgbench_{method}_{self.nrows}", method, args.reuse)
        if set(args.only) != {"pgbench"}:
            self.orders.create(
                f"{TABLE}; {self.insertion(f'generate_series(1, {self.nrows}::bigint)')}; "
                f"ALTER TABLE orders ADD PRIMARY KEY (id); CREATE SEQUENCE ids START {self.nrows + 1}"
            )
        if (not args.only or "pgbench" in args.only) and not self.bank.loaded():
            self.bank.create("")
            self.bank.pgbench("--initialize", "--quiet", f"--scale={max(1, self.nrows // 100000)}")
            self.bank.settle()

    def insertion(self, ids: str) -> str:
        return f"INSERT INTO orders SELECT {ROW} FROM {ids} AS ids (id)"

    def rows_per_second(self, sql: str) -> float:
        seconds, [(nrows,)] = timed(lambda: self.orders.run(sql))
        return float(nrows / seconds)

    def select(self) -> float:
        return self.orders.rate(f"\\set id random(1, {self.nrows})\nSELECT * FROM orders WHERE id = :id", self.seconds)

    def insert(self) -> float:
        values = "nextval('ids'), :n, 10, localtimestamp, 'new', 'country 7', 'ref-0123abcd', 2, 19.99, 0.5"
        return self.orders.rate(f"\\set n random(1, 1000000)\nINSERT INTO orders VALUES ({values})", self.seconds)

    def pgbench(self) -> float:
        return self.bank.rate("", self.seconds)

    def upsert(self) -> float:
        ids = f"(SELECT DISTINCT 1 + floor(random() * {self.nrows})::bigint FROM generate_series(1, 1000))"
        sql = f"{self.insertion(ids)} ON CONFLICT (id) DO UPDATE SET quantity = orders.quantity + excluded.quantity"
        return self.orders.rate(sql, self.seconds, "-c1") * 1000

    def update(self) -> float:
        return self.rows_per_second("UPDATE orders SET quantity = quantity + 1 WHERE shard = 3")

    def delete(self) -> float:
        self.orders.run("CREATE TEMPORARY TABLE doomed USING heap AS SELECT * FROM orders WHERE shard = 7")
        self.orders.run("CHECKPOINT")
        rate = self.rows_per_second("DELETE FROM orders WHERE shard = 7")
        self.orders.run("INSERT INTO orders TABLE doomed; DROP TABLE doomed")
        return rate


# Each measurement, how often it is taken, and the least share of heap's rate that is aimed at.
MEASUREMENTS: dict[str, tuple[Callable[[Tables], float], int, float]] = {
    "select": (Tables.select, NROUNDS, 0.6),
    "insert": (Tables.insert, NROUNDS, 0.9),
    "pgbench": (Tables.pgbench, NROUNDS, 0.5),
    "upsert": (Tables.upsert, NROUNDS, 0.5),
    "update": (Tables.update, 1, 0.7),
    "delete": (Tables.delete, 1, 1),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=int, default=3, help="of each round under pgbench; the best round counts")
    parser.add_argument("--only", nargs="*", default=list(MEASUREMENTS), choices=MEASUREMENTS, help="none: only load")
    parser.add_argument("--reuse", action="store_true", help="keep tables that are already loaded")
    args = parser.parse_args()

    sides = [Tables(method, args) for method in METHODS]
    all_met = True
    print(f"{'per second':12}" + "".join(f"{method:>13}" for method in METHODS))
    for name in args.only:
        measure, nrounds, goal = MEASUREMENTS[name]
        rounds = [[measure(side) for side in sides] for _ in range(nrounds)]
        heap, columnstore = (max(rates) for rates in zip(*rounds, strict=True))
        text, met = verdict(columnstore / heap, goal)
        print(f"{name:12}{heap:13.0f}{columnstore:13.0f}   {text}", flush=True)
        all_met &= met
        for side in sides if name != "select" else []:
            (side.bank if name == "pgbench" else side.orders).settle()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
