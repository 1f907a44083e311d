"""What a fetch size costs: a workload's queries read whole, through a portal with a row limit, and through a cursor.

The second is what JDBC's setFetchSize and setMaxRows send, and the third psqlODBC's UseDeclareFetch and postgres_fdw.
PostgreSQL gives neither any parallel workers.
"""

import argparse
import socket
import statistics
import struct
import sys
from collections.abc import Callable
from functools import partial

from engines import HOT_RUNS, Postgres, add_workload_arguments, open_workload
from measure import timed


def message(kind: bytes, body: bytes = b"") -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body


class Reader:
    """Speaks the protocol on an engine's connection, because libpq cannot give a portal a row limit."""

    def __init__(self, engine: Postgres) -> None:
        self.socket = socket.socket(fileno=socket.dup(engine.con.pgconn.socket))
        self.socket.setblocking(True)
        self.replies = self.socket.makefile("rb")

    def send(self, messages: bytes) -> bytes:
        """The kinds of the replies: D is a row, and s says that a portal has more."""
        self.socket.sendall(messages)
        kinds = bytearray()
        while not kinds.endswith(b"Z"):
            kind, length = struct.unpack("!ci", self.replies.read(5))
            body = self.replies.read(length - 4)
            if kind == b"E":
                raise RuntimeError(body.replace(b"\0", b" ").decode())
            kinds += kind
        return bytes(kinds)

    def query(self, sql: str) -> int:
        return self.send(message(b"Q", sql.encode() + b"\0")).count(b"D")

    def by_portal(self, sql: str, size: int) -> int:
        execute = message(b"E", b"p\0" + struct.pack("!i", size)) + message(b"S")
        self.query("BEGIN")
        kinds = self.send(message(b"P", b"\0" + sql.encode() + bytes(3)) + message(b"B", b"p" + bytes(8)) + execute)
        nrows = kinds.count(b"D")
        while b"s" in kinds:
            kinds = self.send(execute)
            nrows += kinds.count(b"D")
        self.query("COMMIT")
        return nrows

    def by_cursor(self, sql: str, size: int) -> int:
        counts = [self.query(f"BEGIN; DECLARE c CURSOR FOR {sql}; FETCH {size} FROM c")]
        while counts[-1] == size:
            counts.append(self.query(f"FETCH {size} FROM c"))
        self.query("COMMIT")
        return sum(counts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--size", type=int, default=1000, help="rows in one fetch")
    parser.add_argument("--reuse", action="store_true", help="keep tables that are already loaded")
    args = parser.parse_args()

    workload = open_workload(args)
    engine = Postgres(workload, "columnstore", workload.schema, args.reuse)
    if not engine.loaded():
        engine.load()
    reader = Reader(engine)
    ways: dict[str, Callable[[str], int]] = {
        "whole": partial(reader.by_portal, size=0),
        "portal": partial(reader.by_portal, size=args.size),
        "cursor": partial(reader.by_cursor, size=args.size),
    }

    times: dict[str, list[float]] = {way: [] for way in ways}
    print(f"{'hot, ms':22}" + "".join(f"{way:>10}" for way in ways))
    for name, sql in workload.queries.items():
        nrows = ways["whole"](sql)
        for way, read in ways.items():
            runs = [timed(partial(read, sql)) for _ in range(HOT_RUNS)]
            if any(count != nrows for _, count in runs):
                sys.exit(f"{name} has another number of rows by {way}")
            times[way].append(min(seconds for seconds, _ in runs))
        print(f"{name:22}" + "".join(f"{times[way][-1] * 1000:10.1f}" for way in ways), flush=True)
    for way in ("portal", "cursor"):
        ratios = [own / whole for own, whole in zip(times[way], times["whole"], strict=True)]
        worst, worst_name = max(zip(ratios, workload.queries, strict=True))
        print(f"{way}: {statistics.geometric_mean(ratios):.2f}x the time (worst {worst:.2f}x, {worst_name})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
