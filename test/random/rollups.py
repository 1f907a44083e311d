"""Random rollups of table t, and queries that they may be able to answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from columns import quote
from expressions import Constant, Expressions, Node, Reference, listed, word
from functions import WORDS
from queries import Queries, Query

UNITS = ["second", "minute", "hour", "hour", "day", "day", "week", "month", "quarter", "year"]
FIELDS = ["minute", "hour", "day", "dow", "doy", "week", "month", "isoyear", "year", "second"]
EDGES = [
    "2024-03-10",
    "2024-03-10 03:00",
    "2024-03-09 23:59:59.999999",
    "2024-03-04",
    "2024-04-01",
    "2024-11-03 05:00",
    "2000-01-01",
    "1995-03-01",
]


@dataclass(frozen=True)
class Rollup:
    name: str
    keys: tuple[Node, ...]
    aggregates: tuple[Node, ...]

    def sql(self) -> str:
        keys, aggregates = (quote(listed(list(nodes)).sql() if nodes else "") for nodes in (self.keys, self.aggregates))
        return f"SELECT columnstore.add_rollup('t', '{self.name}', {keys}, {aggregates})"

    def uses(self, column: str) -> bool:
        return bool(re.search(rf"\b{column}\b", self.sql()))


def truncated(rng: Random, time: Node) -> Node:
    if rng.random() < 0.2:
        return Node("date", "({}::date)", (time,))
    return Node(time.type, f"date_trunc('{rng.choice(UNITS)}', {{}})", (time,))


def random_rollup(rng: Random, name: str, columns: list[Reference], is_valid: Callable[[Rollup], bool]) -> Rollup:
    """Keys and aggregates that cannot be in a rollup are left out."""
    make = Expressions(rng, columns[1:], can_fail=rng.random() < 0.3)
    times = [column for column in columns if column.type.startswith("timestamp")]
    keys = [make.any(rng.choice([0, 0, 0, 1, 2])) for _ in range(rng.choice([0, 1, 2, 2, 3, 3]))]
    keys += [truncated(rng, rng.choice(times))] if times and rng.random() < 0.7 else []
    keys += [Node("int4", "({} % 7)", (columns[0],))] if rng.random() < 0.2 else []
    aggregates = [make.aggregate() for _ in range(rng.randint(2, 8))]
    if rng.random() < 0.2:
        aggregates.append(Node("int8", "columnstore.approx_count_distinct({})", (make.column(),)))
    different = {re.sub(r"[()]", "", key.sql()): key for key in keys}
    return Rollup(
        name,
        tuple(key for key in different.values() if is_valid(Rollup(name, (key,), ()))),
        tuple(aggregate for aggregate in aggregates if is_valid(Rollup(name, (), (aggregate,)))),
    )


def as_column(node: Node) -> Reference:
    """An expression that others are built on."""
    if isinstance(node, Reference):
        return node
    samples = [
        s for part in node.walk() if isinstance(part, Reference) and part.type == node.type for s in part.samples
    ]
    return Reference(node.type, "({})", (node,), samples=tuple(samples))


class RollupExpressions(Expressions):
    """Over a rollup's keys and some other columns, with aggregates that are mostly the rollup's."""

    def __init__(self, rng: Random, rollup: Rollup, others: list[Reference], can_fail: bool) -> None:
        buckets = [key for key in rollup.keys if re.match(r"date_trunc|\(\{\}::date", key.template)]
        self.times = [time for key in buckets for time in key.children if time.type.startswith("timestamp")]
        self.aggregates = rollup.aggregates
        keys = [*rollup.keys, *(truncated(rng, time) for time in self.times)]
        keys += [Node("numeric", f"extract({rng.choice(FIELDS)} FROM {{}})", (time,)) for time in self.times]
        self.keys = [as_column(key) for key in keys] or [Reference("int4", "(1 + 1)")]
        super().__init__(rng, self.keys + others, can_fail)

    def condition(self) -> Node:
        rng = self.rng
        if not self.times or rng.random() < 0.6:
            return super().condition()
        time = rng.choice(self.times)
        edge = Constant(rng.choice([time.type, time.type, "date"]), "", text=rng.choice(EDGES))
        sides = [time, edge if rng.random() < 0.7 else self.constant(time.type, time)]
        return Node("bool", f"({{}} {rng.choice(WORDS['compare'][2:])} {{}})", tuple(rng.sample(sides, 2)))

    def aggregate(self, exact: bool = False) -> Node:
        rng = self.rng
        stored = [node for node in self.aggregates if not (exact and node.mark == "?")]
        if rng.random() < 0.2:
            return super().aggregate(exact)
        node = rng.choice([*stored, *stored, Node("int8", "count(*)")])
        if node.template == "sum({})" and node.children[0].type in ("int2", "int4", "int8", "numeric"):
            node = rng.choice([node, node, replace(node, type="numeric", template="avg({})")])
        if "FILTER" in node.template or rng.random() < 0.7:
            return node
        if len(node.children) == 1 and rng.random() < 0.4:
            choice = Node(node.children[0].type, "CASE WHEN {} THEN {} END", (self.condition(), node.children[0]))
            return replace(node, children=(choice,))
        return replace(node, template=node.template + " FILTER (WHERE {})", children=(*node.children, self.condition()))


def unfailing(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    return tuple(node for node in nodes if all(part.mark != "!" for part in node.walk()))


def rollup_query(queries: Queries, rollup: Rollup) -> Query:
    """On t alone, or joined to d by a key.  What can fail is left out where errors cannot be compared."""
    rng, kinds = queries.rng, "groups " * 12 + "distinct"
    is_alone = rng.random() < 0.7
    if not (is_alone and queries.can_fail):
        rollup = Rollup(rollup.name, unfailing(rollup.keys), unfailing(rollup.aggregates))
    if is_alone:
        return queries.select(word("t"), (), RollupExpressions(rng, rollup, [], can_fail=False), kinds)
    others = [replace(column, template=f"d_{column.template}") for column in queries.d]
    make = RollupExpressions(rng, rollup, others, can_fail=False)
    pairs = [(key, other) for key in make.keys for other in others if key.type == other.type]
    on = Node("bool", "{} = {}", rng.choice(pairs)) if pairs and rng.random() < 0.8 else word("d_id < 3")
    names = ", ".join(column.template for column in others)
    method = rng.choice(["", "", "", "LEFT ", "RIGHT ", *(["FULL "] if on.children else [])])
    if method == "FULL " and not on.children[0].sql().isidentifier():  # an expression may be folded to a constant
        method = "RIGHT "
    source = Node("", f"t {method}JOIN d b ({names}) ON {{}}", (on,))
    if rng.random() < 0.2:
        source = Node(
            "",
            f"{{}} {rng.choice(['LEFT', 'RIGHT'])} JOIN (SELECT id FROM e WHERE id < 30) c (c_id) ON c_id = d_id",
            (source,),
        )
    return replace(queries.select(source, (), make, kinds), nested=True)
