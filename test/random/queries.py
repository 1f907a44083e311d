"""Random queries whose answers are fixed, up to the differences that two heap plans may show."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from columns import INTEGERS
from expressions import Constant, Expressions, Node, Reference, Speller, listed, spell_literal, word
from functions import WORDS

# Types with values that are equal but print differently.
AMBIGUOUS_TYPES = {"float4", "float8", "numeric", "interval", "bpchar", "caseless"}
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
GROUPINGS = ["ROLLUP ({})", "CUBE ({})", "GROUPING SETS ({}, ())"]


@dataclass(frozen=True)
class Query:
    """ORDER BY is completed when the query is spelled, so it stays total when a part of the query is dropped."""

    kind: str  # rows, values, distinct, distinct_on or groups
    source: Node
    row_ids: tuple[Node, ...]  # tell the source's rows apart
    keys: tuple[Node, ...] = ()  # of GROUP BY or DISTINCT ON; they are output first
    outputs: tuple[Node, ...] = ()
    where: tuple[Node, ...] = ()
    having: tuple[Node, ...] = ()
    order: tuple[Node, ...] = ()
    grouping: str = "{}"
    hide_keys: bool = False
    limit: str = ""
    nested: bool = False  # has a join or a subquery

    def columns(self) -> list[Node]:
        """The output, with "~" on whatever may be any one of several equal values."""
        chosen = [
            *(() if self.hide_keys else self.keys),
            *(self.outputs if self.kind in ("values", "distinct") else ()),
        ]
        columns = [Node(node.type, "{}", (node,), "~") for node in chosen] + self.grouping_id()
        return columns if self.kind in ("values", "distinct") else columns + list(self.outputs)

    def grouping_id(self) -> list[Node]:
        return [Node("int4", "GROUPING({})", (listed(list(self.keys)),))] if self.grouping != "{}" and self.keys else []

    def sort_keys(self) -> list[Node]:
        if self.kind == "distinct_on":
            return [*self.keys, *self.order, *self.row_ids]
        if not self.order and not self.limit:
            return []
        if self.kind in ("values", "distinct"):
            directions = [node.template.removeprefix("{}") for node in self.order] + [""] * len(self.outputs)
            return [word(f"{n + 1}{directions[n]}") for n in range(len(self.outputs))]
        return [*self.order, *(self.row_ids if self.kind == "rows" else [*self.keys, *self.grouping_id()])]

    def node(self) -> Node:
        keys, columns = listed(list(self.keys)), self.columns()
        named = [Node("", f"{{}} AS c{n}", (column,)) for n, column in enumerate(columns)]
        clauses = [Node("", "SELECT " + "DISTINCT " * (self.kind == "distinct") + "{}", (listed(named),))]
        if self.kind == "distinct_on":
            clauses = [Node("", "SELECT DISTINCT ON ({}) {}", (keys, listed(named)))]
        clauses.append(Node("", "FROM {}", (self.source,)))
        if self.where:
            clauses.append(Node("", "WHERE " + " AND ".join(["{}"] * len(self.where)), self.where))
        if self.kind == "groups" and self.keys:
            clauses.append(Node("", f"GROUP BY {self.grouping}", (keys,)))
        clauses += [Node("", "HAVING {}", (condition,)) for condition in self.having]
        if self.sort_keys():
            clauses.append(Node("", "ORDER BY {} " + self.limit, (listed(self.sort_keys()),)))
        return Node("", "\n".join(["{}"] * len(clauses)), tuple(clauses))

    def sql(self, spell: Speller = spell_literal) -> str:
        return self.node().sql(spell).strip()

    def failing_parts(self) -> set[Node]:
        return {node for node in self.node().walk() if node.mark == "!"}

    def may_discard_failing_row(self) -> bool:
        """Could a plan give the answer without evaluating everything that another plan fails on?"""
        filters_fail = any(node.mark == "!" for condition in self.where for node in condition.walk())
        return filters_fail or bool(self.limit or self.having) or self.nested or self.kind == "distinct_on"

    def simpler(self) -> Iterator["Query"]:
        if self.limit:
            yield replace(self, limit="")
        if self.grouping != "{}":
            yield replace(self, grouping="{}")
        for field in ("outputs", "where", "having", "order", "keys"):
            nodes: tuple[Node, ...] = getattr(self, field)
            for n, node in enumerate(nodes):
                for others in [(), *((simpler,) for simpler in node.simpler())]:
                    query = replace(self, **{field: nodes[:n] + others + nodes[n + 1 :]})  # type: ignore[arg-type]
                    if query.columns():
                        yield query
        yield from (replace(self, source=source) for source in self.source.simpler())


def aliased(columns: list[Reference], alias: str) -> list[Reference]:
    return [replace(column, template=f"{alias}.{column.template}") for column in columns]


class Queries:
    """Makes queries over tables t, d and e, given the columns of t and of the others, with id first."""

    def __init__(
        self, rng: Random, t: list[Reference], d: list[Reference], can_fail: bool, sort_key: list[str]
    ) -> None:
        self.rng, self.t, self.d, self.can_fail = rng, t, d, can_fail
        self.sort_key = [column for name in sort_key for column in t if column.template == name]

    def query(self) -> Query:
        makers = {
            self.single: 64,
            self.join: 16,
            self.sublink: 7,
            self.correlated: 3,
            self.lateral: 3,
            self.derived: 5,
            self.union: 2,
        }
        return self.rng.choices(list(makers), list(makers.values()))[0]()

    def safe(self, columns: list[Reference]) -> Expressions:
        """Where there is more than one table, plans differ too much in the rows that they reach to compare errors."""
        return Expressions(self.rng, columns, can_fail=False)

    def select(self, source: Node, row_ids: tuple[Node, ...], make: Expressions, kinds: str = "") -> Query:
        rng = self.rng
        kind = rng.choice((kinds or "groups " * 13 + "rows " * 4 + "values distinct distinct_on").split())
        query = Query(
            kind,
            source,
            row_ids,
            where=tuple(make.condition() for _ in range(rng.choice([0, 0, 0, 1, 1, 1, 1, 1, 2, 3]))),
        )
        if kind in ("groups", "distinct_on"):
            nkeys = rng.choice([0, 0, 1, 1, 1, 2, 2, 3] if kind == "groups" else [1, 1, 2])
            query = replace(query, keys=tuple(dict.fromkeys(make.any(make.depth()) for _ in range(nkeys))))
        if kind == "groups":
            query = self.aggregated(query, make)
        else:
            query = replace(query, outputs=tuple(make.any(make.depth()) for _ in range(rng.randint(1, 3))))
        if (kind != "groups" or query.keys) and rng.random() < 0.5:
            query = self.ordered(query, make)
        return query

    def aggregated(self, query: Query, make: Expressions) -> Query:
        rng = self.rng
        outputs = [make.aggregate() for _ in range(rng.randint(0 if query.keys else 1, 4))]
        if rng.random() < 0.05:
            outputs.append(Node("numeric", "(count({})::numeric / NULLIF(count(*), 0))", (make.column(),)))
        query = replace(query, outputs=tuple(outputs))
        if rng.random() < 0.15:
            aggregate = make.aggregate(exact=True)
            test = f"({{}} {rng.choice(WORDS['compare'])} {{}})"
            query = replace(query, having=(Node("bool", test, (aggregate, make.constant(aggregate.type, aggregate))),))
        if query.keys and rng.random() < 0.08:
            return replace(query, grouping=rng.choice(GROUPINGS))
        # Rows with rounded values can be paired only by their keys.
        return replace(query, hide_keys=rng.random() < 0.1 and bool(outputs) and all(o.mark != "?" for o in outputs))

    def ordered(self, query: Query, make: Expressions) -> Query:
        rng = self.rng
        candidates = [node for node in query.keys + query.outputs if node.mark != "?"]
        if query.kind != "distinct_on" and rng.random() < 0.2:
            candidates.append(make.aggregate(exact=True) if query.kind == "groups" else make.any(make.depth()))
        chosen = rng.sample(candidates, min(len(candidates), rng.randint(1, 2)))
        limit = rng.choice(["", "", "LIMIT 1", "LIMIT 10", "LIMIT 10", "LIMIT 20 OFFSET 30", "LIMIT 1500", "OFFSET 3"])
        return replace(query, order=tuple(Node("", "{}" + rng.choice(DIRECTIONS), (n,)) for n in chosen), limit=limit)

    def single(self) -> Query:
        make = Expressions(self.rng, self.t, self.can_fail and self.rng.random() < 0.5)
        query = self.select(word("t"), (self.t[0],), make)
        if self.sort_key and self.rng.random() < 0.4:
            return replace(query, where=(*self.key_conditions(), *query.where[:1]))
        return query

    def key_conditions(self) -> Iterator[Node]:
        """Equality on some columns of the sort key, with the values of one row, and any test of the next."""
        nequal, row = self.rng.randrange(len(self.sort_key)), self.rng.randrange(30)
        for column in self.sort_key[:nequal]:
            text = column.samples[row % len(column.samples)] if column.samples else None
            equal = Node("bool", "({} = {})", (column, Constant(column.type, "", text=text)))
            yield equal if self.rng.random() < 0.8 else self.safe([column]).test(0)
        yield self.safe([self.sort_key[nequal]]).test(0)

    def matching(self, left: list[Reference], right: list[Reference]) -> tuple[Reference, Reference]:
        pairs = [(a, b) for a in left for b in right if a.type == b.type or {a.type, b.type} <= set(INTEGERS)]
        return self.rng.choice(pairs)

    def equalities(self, left: list[Reference], right: list[Reference], is_large: bool) -> Node:
        """One to three keys. Against a large table one is made of ids, so that a row has few matches."""
        rng = self.rng
        nkeys = rng.choice([0, 0, 1, 2] if is_large else [1, 1, 1, 2, 3])
        keys = [Node("bool", "{} = {}", self.matching(left, right)) for _ in range(nkeys)]
        if is_large:
            template = rng.choice(
                ["{} = {}", "{} = {}", "{} / 3 = {} / 2", "NULLIF({} % 50, 7) = {}", "{}::text = {}::text"]
            )
            any_key = Node("bool", "{} = {}", self.matching(left, right[:1]))
            keys.append(rng.choice([Node("bool", template, (left[0], right[0])), any_key]))
        return Node("bool", " AND ".join(["{}"] * len(keys)), tuple(keys))

    def residual(self, left: list[Reference], right: list[Reference]) -> Node:
        across = Node("bool", f"({{}} {self.rng.choice(WORDS['compare'])} {{}})", self.matching(left, right))
        return self.rng.choice([across, self.safe(left + right).condition()])

    def grouped(self, alias: str) -> tuple[Node, list[Reference]]:
        """A subquery with a row for each value of a column, whose least id serves as the row's."""
        table, columns = self.rng.choice([("t", self.t), ("e", self.d)])
        key = self.rng.choice([column for column in columns if column.type not in AMBIGUOUS_TYPES])
        sql = f"(SELECT min(id) AS id, {key.template} AS k, count(*) AS n FROM {table} WHERE {{}} GROUP BY 2) {alias}"
        outputs = [columns[0], replace(key, template="k"), Reference("int8", "n")]
        return Node("", sql, (self.rng.choice([word("true"), self.safe(columns).condition()]),)), aliased(
            outputs, alias
        )

    def padded(self, alias: str) -> tuple[Node, list[Reference]]:
        """A subquery with an outer join of its own, and outputs that are not null where its columns are."""
        outputs = "x.id, coalesce(y.id, -1) AS k, 7 AS n, coalesce(x.id, 0) + y.id AS s"
        join = f"d x {self.rng.choice(['LEFT', 'LEFT', ''])} JOIN d y ON y.id = x.id + {self.rng.choice([1, 5])}"
        columns = [self.d[0], *(Reference("int4", name) for name in "kns")]
        return word(f"(SELECT {outputs} FROM {join}) {alias}"), aliased(columns, alias)

    def join(self) -> Query:
        """Table t and one to three others. Only one join may multiply its rows by those of d."""
        rng, columns = self.rng, aliased(self.t, "a")
        source, row_ids, tables = word("t a"), [columns[0]], ["d", "d", "d", "e", "t", "groups", "padded"]
        for alias in "bcf"[: rng.choice([1, 1, 1, 2, 2, 3])]:
            table = rng.choice(tables)
            tables = [name for name in tables if name != table] if table == "d" else tables
            right, added = word(f"{table} {alias}"), aliased(self.t if table == "t" else self.d, alias)
            if table in ("groups", "padded"):
                right, added = self.grouped(alias) if table == "groups" else self.padded(alias)
                on = Node("bool", "{} = {}", self.matching(columns, added[:2]))
            else:
                on = self.equalities(columns, added, table != "d")
            if rng.random() < 0.3:
                on = Node("bool", "{} AND {}", (on, self.residual(columns, added)))
                method = rng.choice(["", "", "LEFT ", "RIGHT "])
            else:
                method = rng.choice(["", "", "", "LEFT ", "LEFT ", "RIGHT ", "FULL "])
            source = Node("", f"{{}} {method}JOIN {{}} ON {{}}", (source, right, on))
            columns, row_ids = columns + added, [*row_ids, added[0]]
        query = self.select(source, tuple(row_ids), self.safe(columns), "groups " * 5 + "rows distinct")
        return replace(query, nested=True)

    def sublink(self) -> Query:
        """One table filters another."""
        rng = self.rng
        (outer_table, outer), (inner_table, inner) = rng.sample([("t", self.t), (rng.choice("dde"), self.d)], 2)
        a, b = aliased(outer, "a"), aliased(inner, "b")
        left, right = self.matching(a, b)
        maybe_not, rows = rng.choice(["", "NOT "]), f"FROM {inner_table} b WHERE {{}}"
        condition = rng.choice([word("true"), self.safe(b).condition()])
        keys = self.equalities(a, b, "e" in (outer_table, inner_table))
        test = rng.choice(
            [
                Node("bool", f"({{}} {maybe_not}IN (SELECT {{}} {rows}))", (left, right, condition)),
                Node("bool", f"({{}} {maybe_not}IN (SELECT {{}} {rows}))", (left, right, condition)),
                Node("bool", f"({maybe_not}EXISTS (SELECT {rows} AND {{}}))", (condition, keys)),
                Node("bool", f"({maybe_not}EXISTS (SELECT {rows} AND {{}}))", (self.residual(a, b), keys)),
                Node("bool", f"({{}} >= (SELECT {{}} {rows} ORDER BY b.id LIMIT 1))", (left, right, condition)),
            ]
        )
        query = self.select(word(f"{outer_table} a"), (a[0],), self.safe(a))
        return replace(query, where=(*query.where, test), nested=True)

    def rescanned(self, outer: list[Reference]) -> tuple[Node, list[Reference]]:
        """FROM and WHERE for the large table, perhaps joined, with a test that refers to an outer row."""
        rng, b = self.rng, aliased(self.t, "b")
        source = word("t b")
        if rng.random() < 0.4:
            table = rng.choice("de")
            c = aliased(self.d, "c")
            method = rng.choice(["", "", "LEFT "])
            source = Node("", f"t b {method}JOIN {table} c ON {{}}", (self.equalities(b, c, table == "e"),))
            b += c
        test = Node("bool", f"{{}} {rng.choice([*WORDS['compare'], '=', '='])} {{}}", self.matching(b, outer))
        return Node("", "FROM {} WHERE {}", (source, test)), b

    def correlated(self) -> Query:
        """An aggregate that is run again with other parameters for each row of the small table."""
        a = aliased(self.d, "a")
        rows, b = self.rescanned(a)
        aggregate = self.safe(b).aggregate()
        output = Node(aggregate.type, "(SELECT {} {})", (aggregate, rows), aggregate.mark)
        return Query("rows", word("d a"), (a[0],), outputs=(a[0], output), where=(word("a.id < 6"),), nested=True)

    def lateral(self) -> Query:
        """A few groups, or the first ids, for each row of the small table."""
        rng, a = self.rng, aliased(self.d, "a")
        rows, _ = self.rescanned(a)
        subquery = rng.choice(
            [
                "SELECT b.id % 5 AS k, count(*) AS n {} GROUP BY 1",
                "SELECT b.id AS k, b.id::int8 AS n {} ORDER BY 1 DESC LIMIT 3",
                "SELECT DISTINCT b.id / 100 + a.id AS k, 1::int8 AS n {}",
            ]
        )
        source = Node("", f"d a {rng.choice(['', 'LEFT '])}JOIN LATERAL ({subquery}) s ON true", (rows,))
        columns = [*a, Reference("int4", "s.k"), Reference("int8", "s.n")]
        query = self.select(source, (), self.safe(columns), "groups groups distinct")
        return replace(query, where=(*query.where, word("a.id < 6")), nested=True)

    def derived(self) -> Query:
        """Groups of a subquery's rows. Only those of its columns are read whose every digit is fixed."""
        while True:
            inner = self.select(word("t"), (self.t[0],), self.safe(self.t), "groups groups groups rows distinct")
            columns = [
                Reference(column.type, f"s.c{n}")
                for n, column in enumerate(inner.columns())
                if column.mark == "" or (column.mark == "~" and column.type not in AMBIGUOUS_TYPES)
            ]
            if columns:
                source = Node("", "({}) s", (word(inner.sql()),))
                return replace(self.select(source, (), self.safe(columns), "groups groups distinct"), nested=True)

    def union(self) -> Query:
        columns = [column for column in self.t if column.template in {other.template for other in self.d}]
        names = ", ".join(column.template for column in columns)
        template = f"(SELECT {names} FROM t WHERE {{}} UNION ALL SELECT {names} FROM {self.rng.choice('td')}) u"
        source = Node("", template, (self.safe(self.t).condition(),))
        return replace(self.select(source, (), self.safe(columns), "groups groups values distinct"), nested=True)
