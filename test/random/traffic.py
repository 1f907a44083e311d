"""Writers and a compactor that run beside the queries.

Each transaction makes its change to both tables, so they hold the same rows for any snapshot.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from random import Random

from answers import Difference, Failure
from history import History, Step
from trial import SESSION, Session, Trial

NSESSIONS = 3
CONFLICTS = {"40001", "40P01"}
KINDS = {"insert": 6, "load": 1, "delete": 3, "update": 4, "lock": 1, "compact": 4}


class Traffic:
    def __init__(self, rng: Random, trial: Trial, history: History) -> None:
        self.rng, self.trial, self.history = rng, trial, history
        self.kinds = {kind: weight for kind, weight in KINDS.items() if kind not in history.without}
        self.pool = ThreadPoolExecutor(NSESSIONS)
        self.pending: list[Future[Failure | None]] = []
        self.ncommitted = 0
        self.idle: SimpleQueue[Session] = SimpleQueue()
        for _ in range(NSESSIONS):
            self.idle.put(Session(trial.database, f"{SESSION}; {history.tablet_size}"))

    def run(self, step: Step, statements: list[str]) -> Failure | None:
        session = self.idle.get()
        failure = next((answer for answer in map(session.run, statements) if isinstance(answer, Failure)), None)
        if failure:
            session.run("ROLLBACK")
        elif statements[-1] != "ROLLBACK":
            self.trial.steps.append(step)
            self.ncommitted += 1
        self.idle.put(session)
        return failure if failure and failure.sqlstate not in CONFLICTS else None

    def start_one(self) -> None:
        """The same changes are drawn for a seed, though how they interleave with the queries varies."""
        rng = self.rng
        kind = rng.choices(list(self.kinds), list(self.kinds.values()))[0]
        if kind == "compact":
            step = Step(f"CALL columnstore.compact({rng.choice(['', '', '', 'major => true'])})", columnstore_only=True)
            statements = [step.sql()] if self.trial.method == "columnstore" else ["ROLLBACK"]
        else:
            step = self.history.insert(self.history.nrows // 10) if kind == "load" else self.history.write(kind)
            statements = [
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                *(f"SET LOCAL search_path = {schema}, public; {step.sql()}" for schema in ("model", "tested")),
                f"SELECT pg_sleep({rng.choice([0, 0.002, 0.02])})",
                "COMMIT" if rng.random() < 0.85 else "ROLLBACK",
            ]
        if len(self.pending) > NSESSIONS:
            self.pending[-NSESSIONS - 1].result()
        self.pending.append(self.pool.submit(self.run, step, statements))

    def finish(self) -> Difference | None:
        self.pool.shutdown()
        while not self.idle.empty():
            self.idle.get().connection.close()
        failure = next(filter(None, (future.result() for future in self.pending)), None)
        return Difference(f"concurrent error {failure.sqlstate}", str(failure)) if failure else None
