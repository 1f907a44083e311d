"""Run the same statements on heap tables and on the tables under test, in two schemas of one database."""

import re
import time
from dataclasses import dataclass
from typing import Any

import psycopg2
import psycopg2.extensions
from answers import Answer, Difference, Failure, compare
from columns import DEFINITIONS, TYPES, quote
from history import Step
from queries import Query

# Every value arrives as the text that the server sent.
psycopg2.extensions.string_types.clear()

DATABASES = {
    "random_c": "ENCODING UTF8 LOCALE 'C'",
    "random_libc": "ENCODING UTF8 LOCALE 'C.UTF-8'",
    "random_icu": "ENCODING UTF8 LOCALE 'C.UTF-8' LOCALE_PROVIDER icu ICU_LOCALE 'en'",
    "random_latin1": "ENCODING LATIN1 LOCALE 'C'",
    "random_euc": "ENCODING EUC_JP LOCALE 'C'",
}
# Stand-ins for the characters that an encoding lacks.
SPELLINGS = {
    "random_latin1": str.maketrans("жЖукУК日本\u212aİ", "æÆøåØÅñçKÎ"),
    "random_euc": str.maketrans("\u212a", "K"),
}
SESSION = "SET intervalstyle = iso_8601; SET timezone = UTC; SET jit = off; SET statement_timeout = '60s'"
# A query fails rightly if heap fails under any of these.
OTHER_HEAP_PLANS = ["enable_sort = off", "enable_hashagg = off"]


@dataclass(frozen=True)
class Probe:
    """A query and the way to run it."""

    query: Query
    zone: str = "UTC"
    settings: tuple[str, ...] = ()  # for the tables under test only
    prepared: bool = False
    uncommitted: Step | None = None

    def sql(self, settings: tuple[str, ...], explain: str = "", begin: str = "BEGIN") -> str:
        """To be followed by ROLLBACK."""
        statements = [begin, *([self.uncommitted.sql()] if self.uncommitted else [])]
        statements += [f"SET LOCAL timezone = '{self.zone}'"] * (self.zone != "UTC")
        statements += [f"SET LOCAL {setting}" for setting in settings]
        parameters: dict[tuple[str, str | None], int] = {}

        def spell_parameter(type: str, text: str | None) -> str:
            return TYPES[type].typed(f"${parameters.setdefault((type, text), len(parameters) + 1)}")

        sql = self.query.sql(spell_parameter) if self.prepared else self.query.sql()
        if parameters:
            statements += ["SET LOCAL plan_cache_mode = force_generic_plan", "DEALLOCATE ALL", f"PREPARE q AS {sql}"]
            sql = f"EXECUTE q({', '.join('NULL' if text is None else quote(text) for _, text in parameters)})"
        return ";\n".join([*statements, explain + sql])


class Session:
    def __init__(self, database: str | None, setup: str = "SELECT") -> None:
        self.database = database
        self.connection = self.connect()
        self.cursor = self.connection.cursor()
        self.must(setup)

    def connect(self) -> Any:
        """Waits for a server that is recovering from a crash."""
        deadline = time.monotonic() + 30
        while True:
            try:
                connection = psycopg2.connect(dbname=self.database, client_encoding="UTF8")
                connection.autocommit = True
                return connection
            except psycopg2.OperationalError as error:
                if time.monotonic() > deadline or not re.search("database system is|closed the conn", str(error)):
                    raise
                time.sleep(0.1)

    def spell(self, sql: str) -> str:
        return sql.translate(SPELLINGS.get(self.database or "", {}))

    def run(self, sql: str) -> Answer:
        """The rows of the last statement, or its command tag."""
        try:
            self.cursor.execute(self.spell(sql))
            return self.cursor.fetchall() if self.cursor.description else [(self.cursor.statusmessage,)]
        except psycopg2.Error as error:
            if self.connection.closed:
                time.sleep(1)  # or a new session may begin before the server restarts
            return Failure(error.pgcode or "crash", str(error).strip().split("\n")[0])

    def run_and_roll_back(self, sql: str) -> Answer:
        answer = self.run(sql)
        self.run("ROLLBACK")
        return answer

    def must(self, sql: str) -> list[Any]:
        answer = self.run(sql)
        if isinstance(answer, Failure):
            raise RuntimeError(f"{answer} in: {sql}")
        return answer


def has_icu() -> bool:
    return bool(Session(None).must("SELECT oid FROM pg_collation WHERE collname = 'en-x-icu'"))


def create_database(name: str, method: str) -> None:
    server = Session(None)
    server.must(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    server.must(f"CREATE DATABASE {name} TEMPLATE template0 {DATABASES[name]}")
    session = Session(name, "; ".join(DEFINITIONS.values()))
    if method == "columnstore":
        session.must("CREATE EXTENSION columnstore")


class Trial:
    """Starts with empty schemas."""

    def __init__(self, database: str, method: str) -> None:
        self.database, self.method = database, method
        self.steps: list[Step] = []
        self.model = self.open("model", "heap")
        self.tested = self.open("tested", method)
        self.model.must("SET max_parallel_workers_per_gather = 0")
        self.expected: Answer = []
        self.keeper: Session | None = None

    def open(self, schema: str, method: str) -> Session:
        return Session(
            self.database,
            f"{SESSION}; DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; "
            f"SET search_path = {schema}, public; SET default_table_access_method = {method}",
        )

    def close(self) -> None:
        self.model.connection.close()
        self.tested.connection.close()

    def apply(self, step: Step) -> Difference | None:
        if step.columnstore_only and self.method != "columnstore":
            return None
        self.steps.append(step)
        expected = None if step.columnstore_only else self.model.run(step.sql())
        if isinstance(expected, Failure):
            return Difference("bad statement", f"heap: {expected}")
        actual = self.tested.run(step.sql())
        if isinstance(actual, Failure):
            return Difference(f"statement error {actual.sqlstate}", f"columnstore: {actual}")
        if expected and expected != actual:
            return Difference("wrong row count", f"heap: {expected}\ncolumnstore: {actual}")
        return None

    def verify(self) -> Difference | None:
        if self.method != "columnstore":
            return None
        problems = self.tested.run(
            "SELECT v::text FROM pg_class c JOIN pg_am a ON a.oid = relam AND amname = 'columnstore', "
            "LATERAL columnstore.verify(c.oid::regclass) v"
        )
        return Difference("not sound", f"columnstore.verify: {problems}") if problems else None

    def accepts(self, sql: str) -> bool:
        """Is a definition valid?  Nothing is kept."""
        answer = self.tested.run_and_roll_back(f"BEGIN; {sql}")
        if isinstance(answer, Failure) and answer.sqlstate[:2] not in ("0A", "22", "42"):
            raise RuntimeError(f"{answer} in: {sql}")
        return not isinstance(answer, Failure)

    def share_snapshot(self) -> str:
        """What begins a transaction with one snapshot, until the next call.  It grows old if that is not made."""
        self.keeper = self.keeper or Session(self.database)
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ"
        [(name,)] = self.keeper.must(f"ROLLBACK; {begin}; SELECT pg_export_snapshot()")
        return f"{begin}; SET TRANSACTION SNAPSHOT '{name}'"

    def release_snapshot(self) -> None:
        if self.keeper:
            self.keeper.connection.close()
        self.keeper = None

    def check(self, probe: Probe, begin: str = "BEGIN") -> Difference | None:
        self.expected = self.model.run_and_roll_back(probe.sql((), begin=begin))
        actual = self.tested.run_and_roll_back(probe.sql(probe.settings, begin=begin))
        difference = compare(probe.query, self.expected, actual)
        if difference and isinstance(actual, Failure) and actual.is_about_data() and probe.query.limit:
            for setting in OTHER_HEAP_PLANS:
                if not compare(probe.query, self.model.run_and_roll_back(probe.sql((setting,), begin=begin)), actual):
                    return None
        return difference

    def plan(self, probe: Probe, analyze: bool = False) -> str:
        lines = self.tested.run_and_roll_back(probe.sql(probe.settings, f"EXPLAIN (COSTS OFF, ANALYZE {analyze}) "))
        return "" if isinstance(lines, Failure) else "\n".join(str(line[0]) for line in lines)

    def script(self, probe: Probe | None) -> str:
        """SQL that repeats the trial in an empty database."""
        statements = [step.sql() for step in self.steps] + ([probe.sql(probe.settings), "ROLLBACK"] if probe else [])
        used = [sql for name, sql in DEFINITIONS.items() if any(re.search(rf"\b{name}\b", s) for s in statements)]
        header = [
            f"-- CREATE DATABASE {self.database} TEMPLATE template0 {DATABASES[self.database]}",
            "CREATE EXTENSION IF NOT EXISTS columnstore",
            f"SET default_table_access_method = {self.method}; SET timezone = UTC",
        ]
        return self.tested.spell(";\n".join(header + used + statements) + ";")
