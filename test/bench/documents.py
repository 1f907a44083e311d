"""Nested values against heap: their size, the time to load and read them, inverted indexes, and bad input.

The server must be on this machine, because memory is read from /proc.
"""

import argparse
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from engines import CACHE, Postgres, Workload
from measure import METHODS, Rows, Schema, private_bytes, timed, verdict, with_peak

Verdicts = dict[str, tuple[str, bool]]

WORKLOADS = Path(__file__).parent / "workloads"
VEGA_VERSION = "3.2.1"

# Each copy of an earthquake has other times, and another id, also within its URLs.
EARTHQUAKES = """
CREATE TABLE quakes AS
SELECT n, jsonb_set(jsonb_set(
        replace(f::text, f->'properties'->>'code', left(md5(n::text), 8))::jsonb,
        '{properties,time}', to_jsonb((f->'properties'->'time')::bigint + shift + hashint8(n) % 100000)),
        '{properties,updated}', to_jsonb((f->'properties'->'updated')::bigint + shift + hashint8(-n) % 100000)
    ) AS document
FROM generate_series(0::bigint, 79) week, features, LATERAL (SELECT week * 10000 + place, week * 604800000) v(n, shift)
ORDER BY n"""

# One to seven tags of 100,000, whose frequencies fall as in Zipf's law.
TAGGED = """
SELECT setseed(0);
CREATE TABLE tagged AS
SELECT id, ARRAY(SELECT 'tag-' || floor(100000 ^ random())::int FROM generate_series(0, abs(hashint4(id)) % 7)) AS tags
FROM generate_series(1, {rows}) id"""

# A name, the number of rows, a value of row g and size n, and the larger size.
BAD_INPUT = [
    ("keys in a document", 100, "(SELECT jsonb_object_agg('key' || k, g) FROM generate_series(1, {n}) k)", 100_000),
    ("keys that are ids", 10_000, "(SELECT jsonb_object_agg(g || '-' || k, k) FROM generate_series(1, {n}) k)", 500),
    ("levels of nesting", 1000, """(repeat('{{"a":[', {n} / 2) || g || repeat(']}}', {n} / 2))::jsonb""", 5000),
    ("bytes in a string", 100, "jsonb_build_object('s', repeat('x', CASE g WHEN 1 THEN {n} ELSE g END))", 10**8),
    (
        "JSON elements",
        100,
        "to_jsonb(ARRAY(SELECT generate_series(1, CASE g WHEN 100 THEN {n} ELSE g END)))",
        8 * 10**6,
    ),
    ("array elements", 100, "ARRAY(SELECT generate_series(1::int8, CASE g WHEN 100 THEN {n} ELSE g END))", 125 * 10**5),
]


def best_of(repeats: int, work: Callable[[], object]) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def drain(engine: Schema, query: str) -> None:
    """Through psql, because Python would take longer over the rows than the server."""
    copy = f"COPY ({query}) TO STDOUT"
    subprocess.run(["psql", "-Xq", "-o/dev/null", "-c", f"SET search_path = {engine.schema}", "-c", copy], check=True)


def events(args: argparse.Namespace) -> Verdicts:
    documents, flat = (Workload(WORKLOADS / name, args.scale, 0) for name in ("events", "events_flat"))
    figures = []
    print(f"{'':20}{'load s':>10}{'SELECT s':>10}{'MB':>10}")
    for workload, method in (documents, "heap"), (documents, "columnstore"), (flat, "columnstore"):
        engine = Postgres(workload, method, workload.schema, reuse=False)
        engine.run("CHECKPOINT")
        load, _ = timed(engine.load)
        query = "SELECT payload FROM events" if workload is documents else "TABLE flat_events"
        select = best_of(2, partial(drain, engine, query))
        figures.append((load, select, engine.size()))
        name = method if workload is documents else "flat twin"
        print(f"{name:20}{load:10.2f}{select:10.2f}{engine.size() / 1e6:10.1f}")
        engine.drop()
    heap, ours, twin = figures
    return {
        "load over heap's": verdict(ours[0] / heap[0], 1.5, at_most=True),
        "SELECT payload over heap's": verdict(ours[1] / heap[1], 2, at_most=True),
        "size over the flat twin's": verdict(ours[2] / twin[2], 1.3, at_most=True),
    }


def read_earthquakes() -> str:
    package = CACHE / f"vega-datasets-{VEGA_VERSION}.tgz"
    if not package.exists():
        subprocess.run(
            ["npm", "pack", "--silent", f"vega-datasets@{VEGA_VERSION}"],
            cwd=CACHE,
            check=True,
            stdout=subprocess.DEVNULL,
        )
    with tarfile.open(package) as archive:
        archive.extract("package/data/earthquakes.json", CACHE, filter="data")
    return (CACHE / "package/data/earthquakes.json").read_text()


def earthquakes(_: argparse.Namespace) -> Verdicts:
    heap, ours = (Schema(f"earthquakes_{method}", method, reuse=False) for method in METHODS)
    heap.con.execute(
        "CREATE TEMP TABLE features AS "
        "SELECT * FROM jsonb_array_elements(%s::jsonb->'features') WITH ORDINALITY e(f, place)",
        [read_earthquakes()],
    )
    heap.create(EARTHQUAKES)
    ours.create(f"CREATE TABLE quakes AS TABLE {heap.schema}.quakes")
    [(rows, changed)] = ours.run(
        "SELECT count(*), count(*) FILTER (WHERE (h *= c) IS NOT TRUE) "
        f"FROM (TABLE {heap.schema}.quakes) h FULL JOIN (TABLE quakes) c USING (n)"
    )
    print(f"{rows} documents: heap {heap.size() / 1e6:.1f} MB, columnstore {ours.size() / 1e6:.1f} MB")
    verdicts = {
        "documents that differ in any byte": (str(changed), changed == 0),
        "heap's size over ours": verdict(heap.size() / ours.size(), 5),
    }
    heap.drop()
    ours.drop()
    return verdicts


def search(engine: Schema, table: str, tags: int) -> tuple[float, list[Rows]]:
    """The mean time for tags that each have some five rows in a million, and the answers."""
    queries = [f"SELECT sum(id) FROM {table} WHERE tags @> '{{tag-{99_999 - 250 * i}}}'" for i in range(tags)]
    seconds, answers = min((timed(lambda: list(map(engine.run, queries))) for _ in range(5)), key=lambda run: run[0])
    return seconds / tags, answers


def membership(args: argparse.Namespace) -> Verdicts:
    heap, ours = (Schema(f"membership_{method}", method, args.reuse) for method in METHODS)
    heap.create(TAGGED.format(rows=int(10**7 * args.scale)) + "; CREATE INDEX by_tag ON tagged USING gin (tags)")
    ours.create(
        f"CREATE TABLE plain AS TABLE {heap.schema}.tagged; CREATE TABLE tagged (LIKE plain);"
        f"SELECT columnstore.configure('tagged', inverted => '{{tags}}'); INSERT INTO tagged TABLE {heap.schema}.tagged"
    )
    gin, expected = search(heap, "tagged", 200)
    indexed, answers = search(ours, "tagged", 200)
    plain, _ = search(ours, "plain", 10)
    [(gin_bytes,)] = heap.run("SELECT pg_relation_size('by_tag')")
    [(index_bytes,)] = ours.run("SELECT sum(index_bytes)::bigint FROM columnstore.chunk_info('tagged')")
    print(
        f"GIN {gin * 1e3:.3f} ms, {gin_bytes / 1e6:.1f} MB; inverted {indexed * 1e3:.3f} ms, {index_bytes / 1e6:.1f} MB"
    )
    print(f"without an index {plain * 1e3:.1f} ms")
    return {
        "answers equal GIN's": (str(answers == expected), answers == expected),
        "time without the index over that with": verdict(plain / indexed, 50),
        "time over GIN's": verdict(indexed / gin, 1, at_most=True),
        "size over GIN's": verdict(index_bytes / gin_bytes, 0.5, at_most=True),
    }


def load_bad_input(rows: int, value: str) -> tuple[float, int]:
    """Seconds, and the growth of a new backend's private memory."""
    source = Schema("bad_input", "heap", reuse=False)
    source.create(f"CREATE TABLE source AS SELECT g, {value} AS value FROM generate_series(1, {rows}) g")
    engine = Schema("bad_input", "columnstore", reuse=True)
    backend = engine.con.info.backend_pid
    idle = private_bytes(backend)

    def load() -> None:
        engine.run("CREATE TABLE copied AS TABLE source")
        engine.compact(major=True)

    (seconds, _), peak = with_peak(lambda: timed(load), lambda: private_bytes(backend))
    if engine.run("SELECT g FROM (TABLE source) s FULL JOIN (TABLE copied) c USING (g) WHERE (s *= c) IS NOT TRUE"):
        sys.exit(f"changed: {value}")
    engine.drop()
    return seconds, peak - idle


def bad_input(_: argparse.Namespace) -> Verdicts:
    verdicts = {}
    for name, rows, value, size in BAD_INPUT:
        small, large = (load_bad_input(rows, value.format(n=n)) for n in (size // 10, size))
        for n, (seconds, nbytes) in (size // 10, small), (size, large):
            print(f"{n:>10} {name:20}{seconds:8.2f} s{nbytes / 1e6:8.0f} MB", flush=True)
        verdicts[f"{name}, time over a tenth's"] = verdict(large[0] / small[0], 15, at_most=True)
    return verdicts


def run_parts(parser: argparse.ArgumentParser, choices: list[Callable[[argparse.Namespace], Verdicts]]) -> int:
    parts = {part.__name__: part for part in choices}
    parser.add_argument("--only", default=",".join(parts), help="some of: %(default)s")
    parser.add_argument("--scale", type=float, default=1.0, help="of events and membership")
    parser.add_argument("--reuse", action="store_true", help="keep membership's tables from an earlier run")
    args = parser.parse_args()

    all_met = True
    for name in args.only.split(","):
        print(f"-- {name}", flush=True)
        for goal, (text, met) in parts[name](args).items():
            print(f"{goal}: {text}", flush=True)
            all_met &= met
    return 0 if all_met else 1


def main() -> int:
    return run_parts(argparse.ArgumentParser(description=__doc__), [events, earthquakes, membership, bad_input])


if __name__ == "__main__":
    sys.exit(main())
