"""Report from a server's JSON log the crashes, and the internal errors and warnings that heap tables do not give."""

import collections
import json
import re
import sys

import psycopg2

CRASH = re.compile(r"was terminated by signal|exited with exit code [2-9]")
REPLAYS_PER_PLACE = 5


def fails_on_heap(statement: str, message: str) -> bool:
    con = psycopg2.connect(dbname="heap", user="smith", options="-c statement_timeout=10s")
    try:
        con.cursor().execute(statement)
    except psycopg2.Error as error:
        return re.sub(r"\d+", "", error.diag.message_primary or "") == re.sub(r"\d+", "", message)
    else:
        return any(message in notice for notice in con.notices)
    finally:
        con.close()


def main() -> int:
    findings: dict[str, str] = {}
    replays: collections.Counter[str] = collections.Counter()
    with open(sys.argv[1], errors="replace") as log:
        for entry in map(json.loads, log):
            message, statement = entry.get("message", ""), entry.get("statement", "")
            place = f"{entry.get('file_name')}:{entry.get('file_line_num')}"
            if CRASH.search(message):
                findings[message] = entry.get("detail", "")
            elif entry.get("state_code", "").startswith("XX") or entry.get("state_code") == "01000":
                replays[place] += 1
                if replays[place] <= REPLAYS_PER_PLACE and not (statement and fails_on_heap(statement, message)):
                    findings.setdefault(f"{place}: {message}", statement)
    for finding, statement in findings.items():
        print(f"FOUND {finding}\n{statement}\n")
    print(f"{len(findings)} findings; internal errors and warnings came from {len(replays)} places")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
