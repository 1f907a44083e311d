"""Compare the operators on jsonb, arrays and records with heap's, errors included, on the server that PG* names.

Each seed makes one table of random documents, whose tablets differ in shape. The database random_c is made anew.
"""

import argparse
import re
import sys
from collections import Counter
from random import Random

from answers import Answer, Failure
from columns import leave_out_icu, quote
from documents import ELEMENTS, RECORD, WORDS, Expressions, Shape, array_value
from main import PARALLEL
from trial import Session, create_database, has_icu

DATABASE = "random_c"
COLUMNS = "id int4, k int4, doc jsonb, list {}[], r pair, rs pair[]"
OPERATORS = [
    *["->", "->>", "#>", "#>>", "jsonb subscript", "cast of text", "cast of jsonb", "jsonb_array_length"],
    *["?", "?|", "?&", "jsonb @>", "@?", "@@", "= ANY", "<> ALL", "&&", "array @>", "array <@"],
    *["array subscript", "cardinality", "array_length", "field"],
]
# What some plans must show.
SIGNS = [
    "ColumnstoreUnnest",
    "ColumnstoreJoin",
    "Inverted Index Searches",
    "Skipped by Bounds",
    "Skipped by Index",
    "Paths:",
    "Answered by Footer",
]
NQUERIES = 150


def digest(value: str) -> str:
    return f"count({value}), sum(id::int8 * hashtext(({value})::text))"


class Table:
    def __init__(self, rng: Random, session: Session) -> None:
        self.rng, self.session = rng, session
        self.shape = Shape.draw(rng)
        self.element_type = rng.choice(list(ELEMENTS))
        self.is_all_shredded = rng.random() < 0.6
        self.oddnesses = rng.choice([[0.0], [0.0, 0.1]])
        self.nrows = 0

    def record(self, oddness: float) -> str:
        rng = self.rng
        document = quote(self.shape.value(rng)) if rng.random() < 0.2 else "NULL"
        fields = [rng.choice(ELEMENTS["int4"]), quote(rng.choice(WORDS)), quote(array_value(rng, "int4", oddness))]
        fields = ["NULL" if rng.random() < oddness else field for field in fields]
        return "NULL::pair" if rng.random() < oddness else f"ROW({','.join(fields)},{document})::pair"

    def insert(self, count: int) -> None:
        """Rows are drawn from a pool of values, which is quicker than spelling each."""
        rng, oddness = self.rng, self.rng.choice(self.oddnesses)
        pool = ",".join(
            f"({n},{'NULL' if rng.random() < oddness else quote(self.shape.value(rng))},"
            f"{'NULL' if rng.random() < oddness else quote(array_value(rng, self.element_type, oddness))},"
            f"{self.record(oddness)},ARRAY[{','.join(self.record(oddness) for _ in range(n % 3))}]::pair[])"
            for n in range(min(count, 700))
        )
        self.session.must(
            f"INSERT INTO h.t SELECT i, abs(hashint4(i)) % 40, doc::jsonb, list::{self.element_type}[], r, rs "
            f"FROM generate_series({self.nrows + 1}, {self.nrows + count}) i "
            f"JOIN (VALUES {pool}) pool(n, doc, list, r, rs) ON n = i % {min(count, 700)} ORDER BY i;"
            f"INSERT INTO c.t SELECT * FROM h.t WHERE id > {self.nrows}"
        )
        self.nrows += count

    def create(self) -> None:
        rng, must = self.rng, self.session.must
        columns = COLUMNS.format(self.element_type)
        must("DROP SCHEMA IF EXISTS h, c CASCADE; CREATE SCHEMA h; CREATE SCHEMA c")
        partitions = {"t1": "(1) TO (1400)", "t2": "(1400) TO (MAXVALUE)"} if rng.random() < 0.2 else {}
        for schema, method in ("h", "heap"), ("c", "columnstore"):
            must(
                f"CREATE TABLE {schema}.t ({columns}) {'PARTITION BY RANGE (id)' if partitions else f'USING {method}'}"
            )
            for name, bounds in partitions.items():
                must(f"CREATE TABLE {schema}.{name} PARTITION OF {schema}.t FOR VALUES FROM {bounds} USING {method}")
        if rng.random() < 0.5:
            must("SELECT columnstore.configure('c.t', inverted => ARRAY['k', 'doc', 'list', 'r'])")
        if rng.random() < 0.15:
            must("SELECT columnstore.configure('c.t', order_by => 'k')")
        for count in rng.choice([1100, 2600]), rng.choice([1100, 1500]):
            self.insert(count)
            self.shape.drift(rng)
        if self.is_all_shredded:
            must("CALL columnstore.compact('c.t')")
        else:
            self.insert(30)
        deleted = rng.choice(["false", "false", "id % 97 = 0", "id BETWEEN 500 AND 1500"])
        for schema in "hc":
            must(f"DELETE FROM {schema}.t WHERE {deleted}; ANALYZE {schema}.t")
            must(f"CREATE TABLE {schema}.d USING heap AS SELECT i / 2 AS k, i AS n FROM generate_series(0, 50) i")
            must(f"ANALYZE {schema}.d")


def unnesting(rng: Random, e: Expressions) -> str:
    function = rng.choice(["unnest", "jsonb_array_elements", "jsonb_array_elements", "jsonb_array_elements_text"])
    value, test = "x", "x IS NOT NULL"
    ordered = "u(x, o)"
    if function == "unnest" and rng.random() < 0.4:
        array, ordered = "rs", "x(m, w, l, j, o)"
        value, test = rng.choice(["(x).w", "(x).l[1]", "(x).j->>'a'"]), "2 = ANY ((x).l)"
    elif function == "unnest":
        array = e.array()[0]
    else:
        array, end = e.path("doc", e.shape, "array")
        e.nfallible += 1
        if function == "jsonb_array_elements" and end.element:
            value, test = e.json_value("x", end.element)[0], e.json_question("x", end.element)
    call, where = f"{function}({array})", rng.choice(["", "WHERE k < 3", "WHERE k < 30"])
    outputs = f"{digest(value)}, sum(id) FILTER (WHERE {test})"
    return rng.choice(
        [
            f"SELECT k % 2, {outputs} FROM t, {call} x {where} GROUP BY 1",
            f"SELECT o, {outputs} FROM t LEFT JOIN LATERAL {call} WITH ORDINALITY {ordered} ON true {where} GROUP BY 1",
            f"SELECT d.n, {outputs} FROM t JOIN d USING (k), LATERAL {call} x WHERE d.n < 9 GROUP BY 1",
            f"SELECT {outputs} FROM (SELECT id, {call} x FROM t {where}) s",
            f"SELECT count(*), sum(id) FROM t {where} GROUP BY {call}",
        ]
    )


def summary(rng: Random, value: str) -> str:
    """Footers may answer these."""
    outputs = [f"count({value})"]
    if re.search(r"::(int\d|numeric(\(\d,\d\))?)$|^(cardinality|jsonb_array_length)", value):
        outputs += [f"trim_scale({name}({value})::numeric)" for name in ("min", "max")] + [f"sum({value})"]
    return f"SELECT {', '.join(outputs)} FROM t WHERE id > {rng.choice([0, 0, 1050])}"


def above_the_engine(rng: Random, e: Expressions, value: str) -> str:
    """These hand documents to PostgreSQL's own nodes, or keep them in a join's table."""
    other, where = e.value()[0], f"WHERE k < {rng.choice([2, 9])}"
    return rng.choice(
        [
            f"SELECT {value}, {other}, rank() OVER (ORDER BY id) FROM t {where}",
            f"SELECT md5(array_agg(({value})::text)::text) FROM (SELECT * FROM t {where} ORDER BY id) t",
            f"SELECT {value}, {other} FROM t FULL JOIN generate_series(1, 9000, 300) g ON g = id {where}",
            f"SELECT id, (SELECT {other} FROM d LIMIT 1) FROM t {where} AND ({value} IS NULL OR random() < 0)",
            f"SELECT {value}, x FROM t, LATERAL (SELECT {other} OFFSET 0) l(x) {where}",
            f"SELECT {value}, rank() OVER (ORDER BY id) FROM (TABLE t UNION ALL SELECT * FROM t {where}) t {where}",
            f"SELECT {value}, t FROM t {where}",
        ]
    )


def query(rng: Random, e: Expressions) -> tuple[str, bool]:
    """A query, and whether it tests one thing only."""
    form = rng.randrange(17)
    if form < 3:
        return f"SELECT count(*), sum(id) FROM t WHERE {e.condition()}", True
    if form == 3:
        return f"SELECT count(*) FROM t WHERE {e.condition()}", True
    if form == 4:
        return f"SELECT {e.condition()}, count(*), sum(id) FROM t GROUP BY 1", True
    if form > 14:
        return unnesting(rng, e), False
    value = e.value()[0] if rng.random() < 0.8 else e.condition()
    if form == 14:
        return summary(rng, value), True
    if form == 13:
        a, b = (e.path("doc", e.shape, "word", "small", "boolean", as_text=True)[0] for _ in range(2))
        text = rng.choice([f"coalesce({a}, '-')", f"concat({a}, k, {b})", f"{a} || {b}", f"nullif({a}, 'a') || {a}"])
        return f"SELECT {digest(text)} FROM t WHERE k < {rng.choice([2, 50])}", True
    if form > 10:
        return above_the_engine(rng, e, value), False
    if form == 5:
        return f"SELECT count({value}), count(*), sum(id) FROM t GROUP BY {value}", True
    if form == 6:
        return f"SELECT {digest(value)}, {digest(e.value()[0])} FROM t WHERE {e.condition()}", False
    if form == 7:
        return f"SELECT id, {value} FROM t WHERE k < 2 AND {e.condition()}", False
    if form == 8:
        return f"SELECT id FROM t ORDER BY {value} {rng.choice(['', 'DESC', 'DESC NULLS LAST'])}, id LIMIT 7", False
    if form == 9:
        branches = f"CASE WHEN {e.condition()} THEN ({value})::text ELSE ({e.value()[0]})::text END"
        return f"SELECT {digest(branches)} FROM t", False
    if rng.random() < 0.3:
        key = e.path("doc", e.shape, "small", "integer", as_text=True)[0] + rng.choice(["::int4", "::int8"])
        return (
            f"SELECT count(*), sum(id) FROM t JOIN d ON n = {rng.choice([key, key, '(r).n', 'cardinality(list)'])}",
            False,
        )
    join = rng.choice(["t JOIN d USING (k)", "d LEFT JOIN t USING (k)", "t LEFT JOIN d USING (k)"])
    other = "t JOIN (SELECT id + 1 AS id FROM t WHERE k < 20) u USING (id) JOIN d USING (k)"
    return f"SELECT n % 3, {digest(value)} FROM {rng.choice([join, join, other])} GROUP BY 1", False


def agree(expected: Answer, actual: Answer, sql: str, nfallible: int) -> bool:
    """Only a second condition may discard the row on which heap fails."""
    if isinstance(expected, Failure) and not expected.is_about_data():
        return False
    if isinstance(actual, Failure):
        return isinstance(expected, Failure) and actual.is_about_data()
    if isinstance(expected, Failure):
        return nfallible > 0 and " AND " in sql.partition("WHERE")[2]
    return Counter(expected) == Counter(actual)


class Run:
    def __init__(self) -> None:
        if not has_icu():
            leave_out_icu()
        create_database(DATABASE, "columnstore")
        self.session = Session(DATABASE, f"SET jit = off; SET columnstore.autocompact = off; {RECORD}")
        self.counts: Counter[str] = Counter()

    def ask(self, schema: str, sql: str, e: Expressions, settings: tuple[str, ...] = (), prefix: str = "") -> Answer:
        statements = ["BEGIN", f"SET LOCAL search_path = {schema}, public", *[f"SET LOCAL {s}" for s in settings]]
        if e.parameters:
            # A parameter that the query has lost must still have a type.
            types = ", ".join("unknown" if f"${n + 1}:" in sql else "text" for n in range(len(e.parameters)))
            statements += ["SET LOCAL plan_cache_mode = force_generic_plan", "DEALLOCATE ALL"]
            statements += [f"PREPARE q({types}) AS {sql}"]
            sql = f"EXECUTE q({', '.join(e.parameters)})"
        return self.session.run_and_roll_back(";".join([*statements, prefix + sql]))

    def try_query(self, seed: int, rng: Random, table: Table) -> None:
        e = Expressions(rng, table.shape, table.element_type, prepared=rng.random() < 0.2)
        sql, is_single = query(rng, e)
        settings = PARALLEL if rng.random() < 0.02 else ()
        expected, actual = self.ask("h", sql, e), self.ask("c", sql, e, settings)
        self.counts["queries"] += 1
        self.counts["errors"] += isinstance(expected, Failure)
        if not agree(expected, actual, sql, e.nfallible):
            self.counts["failures"] += 1
            print(f"not ok - seed {seed}: {sql} {e.parameters}\n# heap: {expected!s:.400}\n# ours: {actual!s:.400}")
        elif not isinstance(plan := self.ask("c", sql, e, prefix="EXPLAIN ANALYZE "), Failure):
            text = str(plan)
            self.counts.update(sign for sign in SIGNS if sign in text)
            if is_single and table.is_all_shredded and "Columnstore" in text:
                self.counts.update(f"tried {operator}" for operator in e.operators)
                self.counts.update(f"fast {operator}" for operator in e.operators if "No Kernel For" not in text)

    def main(self, seeds: range) -> bool:
        counts = self.counts
        for seed in seeds:
            rng = Random(seed)
            table = Table(rng, self.session)
            table.create()
            for _ in range(NQUERIES):
                if counts["failures"] < 5:
                    self.try_query(seed, rng, table)
        checks = {
            f"{counts['queries']} queries answer as on heap": not counts["failures"],
            f"{counts['errors']} of them fail": 0.03 < counts["errors"] / counts["queries"] < 0.4,
        }
        for operator in OPERATORS:
            fast, tried = counts[f"fast {operator}"], counts[f"tried {operator}"]
            checks[f"{operator} is answered by chunks alone in {fast} of {tried} queries"] = fast > tried / 10
        checks |= {f"{counts[sign]} plans show {sign}": counts[sign] > 0 for sign in SIGNS}
        for name, passed in checks.items():
            print(f"{'ok' if passed else 'not ok'} - {name}")
        return all(checks.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--queries", type=int, default=1500)
    args = parser.parse_args()
    sys.exit(0 if Run().main(range(args.seed, args.seed + -(-args.queries // NQUERIES))) else 1)
