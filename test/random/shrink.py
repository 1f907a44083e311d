"""Cut a failing trial down to a small reproduction: drop whatever the difference survives without."""

import time
from collections.abc import Iterator
from dataclasses import replace

from answers import Difference
from history import Step
from trial import Probe, Trial


def simpler_probes(probe: Probe) -> Iterator[Probe]:
    for plain in replace(probe, uncommitted=None), replace(probe, prepared=False), replace(probe, zone="UTC"):
        if plain != probe:
            yield plain
    for setting in probe.settings:
        yield replace(probe, settings=tuple(other for other in probe.settings if other != setting))
    yield from (replace(probe, query=query) for query in probe.query.simpler())


def simpler_steps(steps: list[Step], query_sql: str) -> Iterator[list[Step]]:
    def without(names: set[str]) -> list[Step]:
        kept = [step for step in steps if step.alters not in names]
        return [replace(step, columns=tuple(c for c in step.columns if c.name not in names)) for step in kept]

    mentions = query_sql + " ".join(step.template for step in steps if not step.alters)
    unused = {column.name for step in steps for column in step.columns if column.name not in mentions}
    if unused:
        yield without(unused)
    for n in reversed(range(len(steps))):
        yield steps[:n] + steps[n + 1 :]
    yield from (without({name}) for name in sorted(unused) if len(unused) > 1)
    for n, step in enumerate(steps):
        half = len(step.ids) // 2
        for ids in (step.ids[:half], step.ids[half:]) if half else ():
            yield [*steps[:n], replace(step, ids=ids), *steps[n + 1 :]]


class Shrinker:
    def __init__(self, trial: Trial, probe: Probe | None, difference: Difference, seconds: float) -> None:
        self.trial, self.steps, self.probe, self.difference = trial, trial.steps, probe, difference
        self.deadline = time.monotonic() + seconds

    def replay(self, steps: list[Step]) -> Difference | None:
        self.trial.close()
        self.trial = Trial(self.trial.database, self.trial.method)
        return next(filter(None, map(self.trial.apply, steps)), None)

    def still_fails(self, steps: list[Step], probe: Probe | None) -> bool:
        if time.monotonic() > self.deadline:
            return False
        intact = steps == self.trial.steps and not self.trial.tested.connection.closed
        difference = None if intact else self.replay(steps)
        difference = difference or (self.trial.check(probe) if probe else self.trial.verify())
        if not difference or difference.kind != self.difference.kind:
            return False
        self.steps, self.probe, self.difference = steps, probe, difference
        return True

    def shrink_probe(self) -> bool:
        return bool(self.probe and any(self.still_fails(self.steps, probe) for probe in simpler_probes(self.probe)))

    def shrink_steps(self) -> bool:
        sql = self.probe.sql(()) if self.probe else ""
        return any(self.still_fails(steps, self.probe) for steps in simpler_steps(self.steps, sql))

    def report(self) -> str:
        for shrink in self.shrink_probe, self.shrink_steps, self.shrink_probe:
            while shrink():
                pass
        self.replay(self.steps)
        script = self.trial.script(self.probe)
        plan = self.trial.plan(self.probe) if self.probe else ""
        self.trial.close()
        return script + "".join(f"\n-- {line}" for line in f"{self.difference.detail}\n{plan}".strip().split("\n"))
