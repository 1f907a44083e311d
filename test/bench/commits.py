"""A million single-row commits into a new table, and then nothing: how small it gets unattended, and how soon."""

import argparse
import sys
import time

from measure import Schema, verdict
from serve import SORT_KEY, TABLE

INSERT = """
\\set video random(1, 100000)
\\set h random(0, 2147483647)
INSERT INTO daily VALUES (:video, DATE '2026-01-01' + :h % 101, :h % 12, :h % 997, :h % 31, :h % 86400)
"""
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'columnstore worker'"
MAX_SHARE_OF_HEAP = 0.25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=300, help="to wait at most")
    args = parser.parse_args()

    print(f"{'':12}{'commits/s':>10}{'MB at once':>12}{'MB at rest':>12}{'after, s':>10}")
    heap_size, all_met = 0, True
    for name, definition in [("heap", TABLE), ("columnstore", TABLE), ("sorted", f"{TABLE}; {SORT_KEY}")]:
        schema = Schema(f"commits_{name}", "heap" if name == "heap" else "columnstore", reuse=False)
        schema.run(f"CREATE SCHEMA {schema.schema}; {definition}")
        started = time.monotonic()
        schema.pgbench("-n", "-Mprepared", "-c2", f"-t{args.rows // 2}", "--file=-", script=INSERT)
        ended = shrunk = time.monotonic()
        first_size = size = schema.size()
        heap_size = heap_size or size

        # Its size is at rest when the worker has left.
        while name != "heap" and time.monotonic() < ended + args.seconds and schema.run(WORKERS) != [(0,)]:
            time.sleep(1)
            if schema.size() != size:
                size, shrunk = schema.size(), time.monotonic()
        if schema.run("SELECT count(*) FROM daily") != [(args.rows // 2 * 2,)]:
            sys.exit(f"{name}: rows are missing")
        text, met = ("", True) if name == "heap" else verdict(size / heap_size, MAX_SHARE_OF_HEAP, at_most=True)
        all_met &= met
        print(
            f"{name:12}{args.rows / (ended - started):10.0f}{first_size / 1e6:12.1f}{size / 1e6:12.1f}"
            f"{shrunk - ended:10.0f}  {text}",
            flush=True,
        )
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
