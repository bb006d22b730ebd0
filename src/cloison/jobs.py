"""A profile's jobs: prompts to run on a schedule, and how the last run of each went.

A job's next time is computed, never stored, so it follows a change of time zone, and all the
times that were missed come down to one. A run uses up its time as it starts: one that is cut
short may have acted already, so it is reported and not repeated.
"""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Literal

from cloison.clock import Clock
from cloison.errors import ConflictError, InputError, NotFoundError, choices
from cloison.language.validation import refuse_new_secrets, require_name, require_text
from cloison.storage import queue
from cloison.storage.database import Databases, Row, Schema, Transaction
from cloison.storage.queue import Queue, Task

_TABLE = """
CREATE TABLE jobs (
    name TEXT PRIMARY KEY, prompt TEXT NOT NULL, kind TEXT NOT NULL, expression TEXT NOT NULL,
    created REAL NOT NULL, served_until REAL NOT NULL, paused BOOLEAN NOT NULL,
    started REAL, conversation TEXT, error TEXT, lacks TEXT NOT NULL DEFAULT ''
)
"""
SCHEMA = Schema((f"{queue.TABLES};{_TABLE}",))
_COLUMNS = (
    "name, prompt, kind, expression, created, served_until, paused, lacks, "
    "started, conversation, error"
)
CUT_SHORT = "The run was cut short, and is not repeated. `jobs run NAME` runs it again."


LONGEST_INTERVAL = timedelta(days=366)

_INTERVAL = re.compile(r"([0-9]{1,6}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CRON_FIELDS = 5


@dataclass(frozen=True)
class Schedule:
    kind: Literal["cron", "every", "once"]
    expression: str

    def __str__(self) -> str:
        return f"{self.kind} {self.expression}"

    def after(self, moment: datetime, origin: datetime) -> datetime | None:
        """The first time past `moment`, if any, in its zone. Intervals count from `origin`."""
        if self.kind == "once":
            return self._once_after(moment)
        if self.kind == "cron":
            return self._cron_after(moment)
        # In UTC, because arithmetic within one zone ignores the changes of its clocks.
        start, interval = origin.astimezone(UTC), self._interval()
        elapsed = (moment.astimezone(UTC) - start) // interval
        return (start + (elapsed + 1) * interval).astimezone(moment.tzinfo)

    def _once_after(self, moment: datetime) -> datetime | None:
        from cloison.language.dates import parse_moment

        at = Clock(moment.tzinfo or UTC).local(parse_moment(self.expression))
        return at if at.timestamp() > moment.timestamp() else None

    def _interval(self) -> timedelta:
        if match := _INTERVAL.fullmatch(self.expression):
            interval = timedelta(**{_UNITS[match[2]]: int(match[1])})
            if timedelta() < interval <= LONGEST_INTERVAL:
                return interval
        raise InputError(
            f"{self.expression!r} is not an interval from 1m to {LONGEST_INTERVAL.days}d. "
            "Write a whole number and m, h, d or w, such as 30m."
        )

    def _cron_after(self, moment: datetime) -> datetime:
        from cronsim import CronSim, CronSimError

        if len(self.expression.split()) != _CRON_FIELDS:
            raise self._not_cron("wrong number of fields")
        try:
            times = CronSim(self.expression, moment)
        except CronSimError as error:
            raise self._not_cron(str(error).lower()) from error
        except ValueError as error:
            raise self._not_cron("a number cannot be read") from error
        # During a repeated hour, cronsim first offers times of that hour's first pass.
        for time in times:
            if time.timestamp() > moment.timestamp():
                return time
        raise self._not_cron("that day never comes")

    def _not_cron(self, problem: str) -> InputError:
        return InputError(
            f"{self.expression!r} is not a cron schedule: {problem}. Give the minute, hour, "
            "day, month and weekday, such as `0 9 * * mon-fri`."
        )


@dataclass(frozen=True)
class Job:
    name: str
    prompt: str
    schedule: Schedule
    paused: bool
    lacks: str
    """What it used under another agent, and did not find here when it was imported."""
    next_run: datetime | None
    """None while it is paused, and once its only time has passed."""
    status: Literal["new", "running", "ok", "failed"]
    """Of its last run, as is all that follows."""
    last_run: datetime | None
    conversation: str | None
    error: str | None
    version: str
    """Of its prompt and schedule. Hand it back with a change, which is refused if they changed."""


@dataclass(frozen=True)
class JobRun:
    job: Job
    lease: Task


class Jobs:
    def __init__(self, databases: Databases, clock: Clock) -> None:
        self._database = databases.records("jobs", SCHEMA)
        self._queue = Queue(self._database, "job", clock)
        self._clock = clock

    def add(
        self, name: str, prompt: str, schedule: Schedule, *, paused: bool = False, lacks: str = ""
    ) -> Job:
        require_name(name, "job")
        self._check(prompt, schedule)
        with self._database.write() as tx:
            if not tx.execute(
                "INSERT INTO jobs (name, prompt, kind, expression, created, served_until, paused, "
                "lacks) VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                name,
                prompt,
                schedule.kind,
                schedule.expression,
                *[self._now()] * 2,
                paused,
                lacks,
            ):
                raise InputError(f"There is a job {name!r} already. Remove it, or rename this one.")
        return self.get(name)

    def change(
        self, name: str, prompt: str | None, schedule: Schedule | None, version: str | None = None
    ) -> Job:
        """What is None stays. A new schedule counts from now, and the last run is kept."""
        job = self.get(name)
        prompt, schedule = job.prompt if prompt is None else prompt, schedule or job.schedule
        self._check(prompt, schedule)
        with self._database.write() as tx:
            stored = tx.row("SELECT prompt, kind, expression FROM jobs WHERE name = ?", name)
            if version not in (None, stored and _version(*stored)):
                raise ConflictError(
                    f"The job {name!r} has changed since it was read, so it was left as it is. "
                    "Read it again, then try again."
                )
            tx.execute("UPDATE jobs SET prompt = ? WHERE name = ?", prompt, name)
            if schedule != job.schedule:
                tx.execute(
                    "UPDATE jobs SET kind = ?, expression = ?, created = ?, served_until = ? "
                    "WHERE name = ?",
                    schedule.kind,
                    schedule.expression,
                    *[self._now()] * 2,
                    name,
                )
        return self.get(name)

    def all(self) -> list[Job]:
        if not self._database.exists():
            return []
        with self._database.read() as tx:
            rows = tx.rows(f"SELECT {_COLUMNS} FROM jobs ORDER BY name")
            return [self._job(tx, row) for row in rows]

    def due(self) -> list[Job]:
        return [job for job in self.all() if self._is_due(job)]

    def get(self, name: str) -> Job:
        jobs = {job.name: job for job in self.all()}
        if name not in jobs:
            raise NotFoundError(f"There is no job {name!r}. {choices(name, jobs)}")
        return jobs[name]

    def remove(self, name: str) -> None:
        """A run in progress loses its lease. Past runs stay, as conversations."""
        self.get(name)
        with self._database.write() as tx:
            tx.execute("DELETE FROM jobs WHERE name = ?", name)
            self._queue.drop(tx, name)

    def pause(self, name: str) -> Job:
        self.get(name)
        with self._database.write() as tx:
            tx.execute("UPDATE jobs SET paused = TRUE WHERE name = ?", name)
        return self.get(name)

    def resume(self, name: str) -> Job:
        """What fell during the pause is not caught up."""
        self.get(name)
        with self._database.write() as tx:
            tx.execute(
                "UPDATE jobs SET paused = FALSE, served_until = ? WHERE name = ? AND paused = TRUE",
                self._now(),
                name,
            )
        return self.get(name)

    def begin(self, name: str, *, if_due: bool) -> JobRun | None:
        """None if the job is running or gone, or is not due when it has to be."""
        with self._database.write() as tx:
            row = tx.row(f"SELECT {_COLUMNS} FROM jobs WHERE name = ?", name)
            job = self._job(tx, row) if row else None
            if not job or (if_due and not self._is_due(job)):
                return None
            if not (lease := self._queue.seize(tx, name)):
                return None
            # Written first, since a process that is killed writes nothing more.
            self._record(tx, name, None, CUT_SHORT)
            tx.execute("UPDATE jobs SET started = ? WHERE name = ?", self._now(), name)
        return JobRun(job, lease)

    def renew(self, run: JobRun) -> bool:
        """Whether the run still holds its lease."""
        with self._database.write() as tx:
            return self._queue.renew(tx, run.lease)

    def end(self, run: JobRun, conversation: str | None, error: str | None) -> None:
        with self._database.write() as tx:
            if self._queue.renew(tx, run.lease):
                self._record(tx, run.job.name, conversation, error)
                self._queue.drop(tx, run.job.name)

    def _check(self, prompt: str, schedule: Schedule) -> None:
        refuse_new_secrets("", require_text(prompt, "The prompt"))
        now = self._clock.now()
        schedule.after(now, now)  # Refuses one that makes no sense.

    def _record(
        self, tx: Transaction, name: str, conversation: str | None, error: str | None
    ) -> None:
        now = self._now()
        tx.execute("UPDATE jobs SET conversation = ?, error = ? WHERE name = ?",
                   conversation, error, name)  # fmt: skip
        # Never backwards, or a clock that is set back would bring a time round again.
        tx.execute("UPDATE jobs SET served_until = ? WHERE name = ? AND served_until < ?",
                   now, name, now)  # fmt: skip

    def _job(self, tx: Transaction, row: Row) -> Job:
        name, prompt, kind, expression, created, served, paused, lacks = row[:8]
        started, conversation, error = row[8:]
        schedule = Schedule(kind, expression)
        next_run = None if paused else schedule.after(self._at(served), self._at(created))
        version = _version(prompt, kind, expression)
        job = Job(
            name, prompt, schedule, bool(paused), lacks, next_run, "new", None, None, None, version
        )
        if started is None:
            return job
        if self._queue.is_leased(tx, name):
            return replace(job, status="running", last_run=self._at(started))
        status: Literal["ok", "failed"] = "ok" if error is None else "failed"
        return replace(
            job, status=status, last_run=self._at(started), conversation=conversation, error=error
        )

    def _is_due(self, job: Job) -> bool:
        return job.next_run is not None and job.next_run.timestamp() <= self._now()

    def _at(self, timestamp: float) -> datetime:
        return datetime.fromtimestamp(timestamp, self._clock.zone)

    def _now(self) -> float:
        return self._clock.now().timestamp()


def _version(prompt: str, kind: str, expression: str) -> str:
    return sha256(f"{kind} {expression}\n{prompt}".encode()).hexdigest()[:16]
