from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

import click

from cloison.cli.common import Invocation, as_json, invoked, printable, say, table, text_or_stdin
from cloison.errors import ConflictError, InputError
from cloison.jobs import Job, Schedule
from cloison.ops import jobs as job_ops
from cloison.review_policy import AS_OWNER

if TYPE_CHECKING:
    from cloison.tasks.jobs import TaskResult


@click.group()
def jobs() -> None:
    """Run prompts on a schedule. Each run is a conversation of the profile that owns the job."""


@jobs.command()
@click.argument("name")
@click.argument("prompt")
@click.option("--cron", metavar="EXPR", help='In the home\'s time zone, such as "0 9 * * mon".')
@click.option("--every", metavar="INTERVAL", help="Such as 30m, 6h, 1d or 2w.")
@invoked
def add(run: Invocation, name: str, prompt: str, cron: str | None, every: str | None) -> None:
    """Add a job. `jobs run --due` or `jobs run --forever` then runs it on time."""
    if (cron is None) == (every is None):
        raise InputError("A job needs one schedule. Give either --cron or --every.")
    schedule = Schedule("every", every or "") if cron is None else Schedule("cron", cron)
    job = job_ops.add(run.handles, AS_OWNER, name, text_or_stdin(prompt), schedule)
    run.show(job, f"Added {name}. `jobs run --due` will find it due at {_when(job.next_run)}.")


@jobs.command("list")
@invoked
def list_jobs(run: Invocation) -> None:
    """List the profile's jobs, and how the last run of each went."""
    found = run.handles.jobs.all()

    def render() -> None:
        headers = ["Job", "Schedule", "Next run", "Last run", "Status", "Conversation", "Prompt"]
        table(headers, map(_row, found))
        for job in found:
            if job.error:
                say(f"\n{job.name} failed: {job.error}")
            if job.paused and job.lacks:
                say(f"\n{job.name} was imported without: {job.lacks}.")

    run.show(found, render if found else "There are no jobs. Add one with `jobs add`.")


@jobs.command("run")
@click.argument("name", required=False)
@click.option("--due", is_flag=True, help="Jobs, upkeep and mail that are due: for cron.")
@click.option("--forever", is_flag=True, help="Stay, and run each when it is due.")
@invoked
def run_jobs(run: Invocation, name: str | None, due: bool, forever: bool) -> None:
    """Run the job NAME now. With no profile, --due and --forever serve every profile."""
    import asyncio

    if [name is not None, due, forever].count(True) != 1:
        raise InputError("Say what to run. Give one of a job's name, --due and --forever.")
    only = run.profile_if_chosen() and run.profile.name
    if forever:
        report = (lambda result: click.echo(as_json(result))) if run.json else tell
        asyncio.run(_work(run, report, only, forever=True))
    elif name is None:
        results: list[TaskResult] = []
        asyncio.run(_work(run, results.append, only, forever=False))
        _conclude(run, results, results)
    else:
        result = asyncio.run(_run_now(run, name))
        if result.text and not run.json:
            say(f"{result.text}\n")
        _conclude(run, result, [result])


@jobs.command()
@click.argument("name")
@invoked
def pause(run: Invocation, name: str) -> None:
    """Keep a job from running on its schedule."""
    run.show(job_ops.change(run.handles, AS_OWNER, name, paused=True), f"Paused {name}.")


@jobs.command()
@click.argument("name")
@invoked
def resume(run: Invocation, name: str) -> None:
    """Put a paused job back on its schedule. What it missed is not caught up."""
    job = job_ops.change(run.handles, AS_OWNER, name, paused=False)
    late = f"The only time of {name} has passed. `jobs run {name}` runs it now."
    run.show(job, f"{name} is next due at {_when(job.next_run)}." if job.next_run else late)


@jobs.command()
@click.argument("name")
@invoked
def remove(run: Invocation, name: str) -> None:
    """Remove a job. The conversations of its past runs stay."""
    job_ops.remove(run.handles, AS_OWNER, name)
    run.show({"removed": name}, f"Removed {name}.")


async def _work(
    run: Invocation, report: Callable[["TaskResult"], None], only: str | None, *, forever: bool
) -> None:

    from cloison.tasks import Worker

    worker = Worker(run.home, report, only)
    await (worker.run_forever() if forever else worker.run_due())


async def _run_now(run: Invocation, name: str) -> "TaskResult":
    from cloison.tasks.jobs import run_job

    job = run.handles.jobs.get(name)
    if result := await run_job(run.profile, job.name):
        return result
    raise ConflictError(f"{name} is running already. Try again when `jobs list` says it is over.")


def _conclude(run: Invocation, data: object, results: list["TaskResult"]) -> None:
    def render() -> None:
        for result in results:
            tell(result)

    run.show(data, render)
    if any(result.error for result in results):
        raise click.exceptions.Exit(1)


def tell(result: "TaskResult") -> None:
    who = "/".join(filter(None, (result.profile, result.job)))
    if result.error:
        click.echo(printable(f"{who} failed: {result.error}"), err=True)
    else:
        say(f"{who} ran, as conversation {result.conversation}." if result.job else f"{who}:")
        for receipt in result.receipts:
            say(f"* {receipt}")


def _row(job: Job) -> list[object]:
    next_run = _when(job.next_run) or ("paused" if job.paused else "never")
    last_run = _when(job.last_run)
    return [job.name, job.schedule, next_run, last_run, job.status, job.conversation, job.prompt]


def _when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""
