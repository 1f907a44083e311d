"""A table's size under steady updates, with nothing but autovacuum and background compaction to clean up."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from measure import METHODS, Schema, verdict

NSAMPLES = 12
MAX_LATE_GROWTH = 1.15


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=20000, help="rows updated per second, in statements of 100")
    parser.add_argument("--seconds", type=int, default=240, help="should span many times autovacuum_naptime")
    args = parser.parse_args()

    schemas = [Schema(f"steady_{method}", method, reuse=False) for method in METHODS]
    for schema in schemas:
        schema.create(
            "CREATE TABLE counters AS SELECT id, 'counter ' || id % 1000 AS name, 0 AS hits, localtimestamp AS hit_at "
            f"FROM generate_series(1, {args.rows}) id; ALTER TABLE counters ADD PRIMARY KEY (id)"
        )
    script = (
        "UPDATE counters SET hits = hits + 1, hit_at = localtimestamp "
        f"WHERE id = ANY (ARRAY(SELECT 1 + floor(random() * {args.rows})::int FROM generate_series(1, 100)))"
    )

    # The peak of each period counts, because the size swings between one cleaning and the next.
    peaks: list[list[int]] = []
    print(f"{'peak MB, with index':20}" + "".join(f"{method:>13}" for method in METHODS))
    with ThreadPoolExecutor() as pool:
        rates = [pool.submit(schema.rate, script, args.seconds, "-c1", f"-R{args.rate / 100}") for schema in schemas]
        started = time.monotonic()
        for sample in range(1, NSAMPLES + 1):
            peak = [schema.size() for schema in schemas]
            while time.monotonic() < started + args.seconds * sample / NSAMPLES:
                peak = [max(size, schema.size()) for size, schema in zip(peak, schemas, strict=True)]
                time.sleep(0.25)
            peaks.append(peak)
            print(f"{args.seconds * sample // NSAMPLES:18} s" + "".join(f"{n / 1e6:13.1f}" for n in peak), flush=True)
        print(f"{'rows per second':20}" + "".join(f"{rate.result() * 100:13.0f}" for rate in rates))

    third = NSAMPLES // 3
    middle, last = (max(peak[-1] for peak in peaks[n * third : (n + 1) * third]) for n in (1, 2))
    text, met = verdict(last / middle, MAX_LATE_GROWTH, at_most=True)
    print(f"columnstore's peak in the last third over that in the middle third: {text}")
    print(f"columnstore's final peak over heap's: {peaks[-1][1] / peaks[-1][0]:.2f}x")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
