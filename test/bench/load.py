"""The time to load a workload with COPY, compact it and analyze it, and the backend's peak private memory.

The server must be on this machine, because memory is read from /proc.
"""

import argparse
import sys

from engines import Postgres, add_workload_arguments, open_workload
from measure import METHODS, private_bytes, timed, verdict, with_peak

MAX_PRIVATE_MB = 500


def load(engine: Postgres) -> tuple[float, float]:
    """Seconds and megabytes."""
    backend = engine.con.info.backend_pid
    engine.run("CHECKPOINT")
    (seconds, _), peak = with_peak(lambda: timed(engine.load), lambda: private_bytes(backend))
    return seconds, peak / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser, default="web")
    parser.add_argument("--methods", default=",".join(METHODS), help="access methods; the last is held to the goals")
    args = parser.parse_args()

    workload = open_workload(args)
    figures = []
    print(f"{'':12}{'seconds':>10}{'stored MB':>12}{'private MB':>12}")
    for method in args.methods.split(","):
        engine = Postgres(workload, method, workload.schema, reuse=False)
        seconds, megabytes = load(engine)
        print(f"{method:12}{seconds:10.1f}{engine.size() / 1e6:12.1f}{megabytes:12.0f}", flush=True)
        figures.append((seconds, megabytes))

    verdicts = {f"private memory over {MAX_PRIVATE_MB} MB": verdict(figures[-1][1] / MAX_PRIVATE_MB, 1, at_most=True)}
    if len(figures) > 1:
        verdicts["time over the first method's"] = verdict(figures[-1][0] / figures[0][0], 0.8, at_most=True)
    for name, (text, _) in verdicts.items():
        print(f"{name}: {text}")
    return 0 if all(met for _, met in verdicts.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
