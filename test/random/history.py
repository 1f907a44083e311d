"""The statements that create three tables and then change them.

Table t is the large one. Tables d and e hold a few and some hundreds of rows of the same shapes, for joins.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from columns import TYPES, Column, random_column

# Each kind of change, and how often it is chosen.
CHANGES = {
    "load": 5,
    "insert": 5,
    "abort": 2,
    "delete": 4,
    "update": 4,
    "lock": 1,
    "add_column": 2,
    "drop_column": 1,
    "compact": 3,
    "order_by": 1,
    "vacuum": 1,
    "index": 0.4,
}
UNSORTABLE = {"inet", "jsonb", "array", "interval", "oid", "char"}


@dataclass(frozen=True)
class Step:
    """SQL with blanks for its columns and its ids, so that a reproduction can do with fewer of both."""

    template: str
    columns: tuple[Column, ...] = ()
    ids: range = range(0)
    columnstore_only: bool = False
    alters: str = ""  # the column that it adds or drops

    def sql(self) -> str:
        blanks = {
            "<definitions>": "".join(f", {column.name} {column.declaration}" for column in self.columns),
            "<names>": "".join(f", {column.name}" for column in self.columns),
            "<values>": "".join(f",\n    {column.values}" for column in self.columns),
            "<ids>": f"generate_series({self.ids.start}, {self.ids.stop - 1}) id",
        }
        sql = self.template
        for blank, text in blanks.items():
            sql = sql.replace(blank, text)
        return sql


class History:
    def __init__(self, rng: Random, without: set[str]) -> None:
        self.rng = rng
        self.without = without
        self.nrows = rng.choices([40, 1200, 3000, 9000, 70000], [8, 35, 35, 20, 2])[0]
        self.columns = [random_column(rng, number, self.nrows) for number in range(rng.randint(4, 12))]
        self.d_columns = tuple(self.columns)
        self.ncolumns_ever = len(self.columns)
        self.next_id = 1
        self.indexed = False
        self.sort_key: list[str] = []
        self.tablet_size = "RESET columnstore.tablet_rows"
        self.pinned: set[str] = set()  # columns that cannot be dropped

    def create(self) -> Iterator[Step]:
        rng, columns = self.rng, tuple(self.columns)
        if "tablet_rows" not in self.without:
            nrows = max(rng.choice([300, 1024, 1025, 2500, 5000, 100000]), self.nrows // 10)
            self.tablet_size = f"SET columnstore.tablet_rows = {nrows}"
            yield Step(self.tablet_size, columnstore_only=True)
        if "partitions" in self.without or rng.random() < 0.8:
            yield Step("CREATE TABLE t (id int4<definitions>)", columns)
        else:
            yield from self.create_partitions()
        yield Step("CREATE TABLE d (id int4<definitions>)" + rng.choice(["", " USING heap"]), columns)
        yield Step("INSERT INTO d SELECT id<values>\nFROM <ids>", columns, range(1, rng.choice([2, 8, 20])))
        yield Step("CREATE TABLE e (id int4<definitions>)" + rng.choice(["", "", " USING heap"]), columns)
        yield Step("INSERT INTO e SELECT id<values>\nFROM <ids>", columns, range(1, rng.choice([100, 400, 1500])))
        if rng.random() < 0.3:
            yield from self.change("order_by")
        yield self.insert(self.nrows * 2 // 3)
        if rng.random() < 0.8:
            yield from self.change("compact")
        if rng.random() < 0.8:
            yield Step("ANALYZE t, d, e")

    def create_partitions(self) -> Iterator[Step]:
        """Three partitions: one has its columns in another order, and one may be a heap."""
        columns, third = tuple(self.columns), self.nrows // 3
        method, bounds = self.rng.choice(
            [
                ("HASH", [f"FOR VALUES WITH (MODULUS 3, REMAINDER {n})" for n in range(3)]),
                ("RANGE", [f"FOR VALUES FROM ({n * third}) TO ({(n + 1) * third})" for n in range(2)] + ["DEFAULT"]),
            ]
        )
        yield Step(f"CREATE TABLE t (id int4<definitions>) PARTITION BY {method} (id)", columns)
        yield Step(f"CREATE TABLE t0 PARTITION OF t {bounds[0]}")
        yield Step(
            f"CREATE TABLE t1 (id int4<definitions>); ALTER TABLE t ATTACH PARTITION t1 {bounds[1]}", columns[::-1]
        )
        yield Step(f"CREATE TABLE t2 PARTITION OF t {bounds[2]}" + self.rng.choice(["", "", " USING heap"]))

    def insert(self, nrows: int, around: str = "{}") -> Step:
        ids = range(self.next_id, self.next_id + nrows)
        self.next_id = ids.stop
        return Step(around.format("INSERT INTO t (id<names>) SELECT id<values>\nFROM <ids>"), tuple(self.columns), ids)

    def some_rows(self) -> str:
        rng, start = self.rng, self.rng.randrange(self.next_id)
        column = rng.choice(self.columns)
        special = TYPES[column.type].literal(rng.choice(TYPES[column.type].specials))
        return rng.choice(
            [
                f"id = {start}",
                f"id BETWEEN {start} AND {start + rng.choice([10, self.nrows // 4])}",
                f"draw(id, {rng.randrange(100)}, {rng.choice([3, 10, 100])}) = 0",
                f"{column.name} {rng.choice(['<', '=', '>'])} {special} AND id % 3 = 0",
            ]
        )

    def write(self, kind: str) -> Step:
        """One statement that may run inside a transaction."""
        if kind == "insert":
            return self.insert(self.rng.choice([1, 5, 40]))
        if kind == "load":
            return self.insert(self.rng.randint(self.nrows // 10, self.nrows // 2))
        if kind == "delete":
            return Step(f"DELETE FROM t WHERE {self.some_rows()}")
        if kind == "lock":
            return Step(f"SELECT FROM t WHERE {self.some_rows()} FOR {self.rng.choice(['UPDATE', 'KEY SHARE'])}")
        column = self.rng.choice(self.columns)
        values = column.values.replace("draw(id", "draw(1 + id")
        return Step(f"UPDATE t SET {column.name} = {values} WHERE {self.some_rows()}")

    def uncommitted_write(self) -> Step | None:
        kinds = [kind for kind in ("insert", "load", "delete", "update") if kind not in self.without]
        return self.write(self.rng.choice(kinds)) if kinds else None

    def change(self, kind: str) -> Iterator[Step]:
        rng = self.rng
        column = rng.choice(self.columns)
        if kind in self.without:
            return
        if kind == "abort":
            around = rng.choice(["BEGIN; {}; ROLLBACK", "BEGIN; SAVEPOINT s; {}; ROLLBACK TO s; COMMIT"])
            yield self.insert(rng.choice([3, self.nrows // 2]), around)
        elif kind == "add_column":
            column = random_column(rng, self.ncolumns_ever, self.nrows)
            self.ncolumns_ever += 1
            self.columns.append(column)
            default = f"(SELECT {column.values} FROM (VALUES ({rng.randrange(1000)})) v (id))"
            add = f"ALTER TABLE t ADD {column.name} {column.declaration}"
            yield Step(
                rng.choice([add, f"DO $$ BEGIN EXECUTE format('{add} DEFAULT %L', {default}); END $$"]),
                alters=column.name,
            )
        elif kind == "drop_column":
            if len(self.columns) > 3 and column.name not in self.pinned:
                self.columns.remove(column)
                yield Step(f"ALTER TABLE t DROP {column.name}", alters=column.name)
        elif kind == "compact":
            yield Step(f"CALL columnstore.compact({rng.choice(['', '', 'major => true'])})", columnstore_only=True)
        elif kind == "order_by":
            sortable = [column.name for column in self.columns if column.type not in UNSORTABLE]
            self.sort_key = rng.sample([*sortable, "id"], min(len(sortable) + 1, rng.randint(1, 4)))
            key = ", ".join(name + rng.choice(["", "", " DESC"]) for name in self.sort_key)
            yield Step(f"SELECT columnstore.configure('t', order_by => '{key}')", columnstore_only=True)
        elif kind == "vacuum":
            yield Step(rng.choice(["VACUUM t", "VACUUM (ANALYZE) t", "VACUUM FULL t"]))
        elif kind == "index":
            self.indexed = True
            yield Step(f"CREATE INDEX ON t ({'id' if column.type in ('text', 'english') else column.name})")
        else:
            yield self.write(kind)

    def changes(self) -> Iterator[Step]:
        for kind in self.rng.choices(list(CHANGES), list(CHANGES.values()), k=self.rng.randint(1, 4)):
            yield from self.change(kind)
