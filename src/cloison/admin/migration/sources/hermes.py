"""A Hermes home: its own agent, and one more under `profiles/` for each profile."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from hashlib import md5
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ValidationError

from cloison.admin.migration.entries import ForeignJob, PlanEntry, digest
from cloison.admin.migration.sources.reader import SourceReader, take_skills
from cloison.errors import InputError, quoting
from cloison.jobs import Schedule
from cloison.language import frontmatter
from cloison.language.validation import name_from, storable
from cloison.skills.skill import slug
from cloison.storage import disk

_SIGNS = ("memories", "cron/jobs.json", "skills/.bundled_manifest", "profiles/*/memories")


_TOOLSETS = {
    "web": ("fetch", "web search"),
    "search": ("web search",),
    "terminal": ("run",),
    "code_execution": ("run",),
    "file": ("read_file", "write_file"),
    "memory": ("memory",),
    "skills": ("load_skill",),
    "delegation": ("delegate",),
}
_TOOLS_BY_SIGN = {
    r"https?://|\bweb_extract\b": "fetch",
    r"\bweb_search\b|\bsearch the web\b|\bcherche\w* sur (?:le web|internet)\b": "web search",
    r"\bterminal\b|\bexecute_code\b": "run",
    r"\bbrowser_\w+": "browser",
    r"\bha_\w+": "homeassistant",
    r"\bkanban_\w+": "kanban",
    r"\bsend_message\b": "messaging",
    r"\bvision_analyze\b": "vision",
    r"\bimage_generate\b": "image_gen",
    r"\btext_to_speech\b": "tts",
    r"\bsession_search\b": "session_search",
}
_MINUTES_IN = {"d": 1440, "h": 60, "m": 1}
_Text = Annotated[str, AfterValidator(storable)]


def recognises(folder: Path) -> bool:
    return any(any(folder.glob(sign)) for sign in _SIGNS)


def read(source_reader: SourceReader) -> None:
    if source_reader.root.parent.name == "profiles":
        _read_profile(source_reader, source_reader.root)
        return
    _read_agent(source_reader, source_reader.root)
    for folder in source_reader.children(source_reader.root / "profiles"):
        if folder.is_dir() and not folder.name.startswith("."):
            _read_profile(source_reader, folder)


def _read_profile(source_reader: SourceReader, folder: Path) -> None:
    mission = _settings(source_reader, folder / "profile.yaml").text("description")
    with source_reader.belonging_to(name_from(folder.name) or "hermes", mission):
        _read_agent(source_reader, folder)


def _read_agent(source_reader: SourceReader, folder: Path) -> None:
    source_reader.take(folder / "SOUL.md", lambda path: source_reader.facts(path, "identity"))
    for place in (folder / "memories", folder):
        source_reader.take(place / "MEMORY.md", source_reader.facts)
        source_reader.take(
            place / "USER.md",
            lambda path: [replace(e, about_user=True) for e in source_reader.facts(path)],
        )
    bundled, disabled = _bundled(source_reader, folder), _disabled(source_reader, folder)

    def skip_reason(name: str, skill: Path) -> str:
        if name in bundled and bundled[name] == _hash(skill):
            return "Hermes bundles this skill, and it is unmodified. `skills add` copies it anyway."
        return "It is off in Hermes. `skills add` copies it anyway." if name in disabled else ""

    take_skills(source_reader, folder / "skills", skip_reason)
    source_reader.take(folder / "cron" / "jobs.json", lambda path: read_jobs(source_reader, path))


def _bundled(source_reader: SourceReader, folder: Path) -> dict[str, str]:
    """By name, the hash that each had when Hermes put it there."""
    manifest, text = folder / "skills" / ".bundled_manifest", ""
    with source_reader.reporting(manifest):
        text = disk.read_text(manifest) or ""
    return {n.strip(): h.strip() for n, _, h in (line.partition(":") for line in text.split("\n"))}


def _disabled(source_reader: SourceReader, folder: Path) -> list[str]:
    skills = _settings(source_reader, folder / "config.yaml").fields.get("skills")
    return frontmatter.as_texts(skills.get("disabled", ())) if isinstance(skills, dict) else []


def _settings(source_reader: SourceReader, path: Path) -> frontmatter.ParsedMarkdown:
    """Without its comments, which are most of the file."""
    lines: list[str] = []
    with source_reader.reporting(path):
        lines = (disk.read_text(path) or "").split("\n")
    kept = "\n".join(line for line in lines if not line.lstrip().startswith(("#", "---")))
    return frontmatter.parse(f"---\n{kept}\n---\n")


def _hash(skill: Path) -> str:
    """As Hermes computes it."""
    hasher = md5(usedforsecurity=False)
    with disk.explaining("read", skill):
        for file in sorted(filter(Path.is_file, skill.rglob("*"))):
            hasher.update(bytes(file.relative_to(skill)) + file.read_bytes())
    return hasher.hexdigest()


class _When(BaseModel):
    kind: Literal["cron", "interval", "once"]
    expr: _Text = ""
    minutes: int = 0
    run_at: _Text = ""


class _Repeat(BaseModel):
    times: int | None = None


class _Job(BaseModel):
    id: _Text = ""
    name: _Text | None = None
    prompt: _Text | None = None
    schedule: _When
    repeat: _Repeat | None = None
    skill: _Text | None = None
    skills: list[_Text] | None = None
    script: _Text | None = None
    workdir: _Text | None = None
    context_from: list[_Text] | _Text | None = None
    deliver: _Text | list[_Text] | None = None
    enabled_toolsets: list[_Text] | None = None

    @property
    def commands(self) -> list[str]:
        return [
            f"/{slug(name.rpartition('/')[2])}"
            for name in self.skills or [self.skill or ""]
            if name
        ]


def read_jobs(source_reader: SourceReader, path: Path) -> list[PlanEntry]:
    try:
        stored = json.loads(source_reader.text(path), strict=False)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}). Mend it, then migrate again.") from error
    jobs = stored.get("jobs") if isinstance(stored, dict) else stored
    if not isinstance(jobs, list):
        raise InputError("It holds no list of `jobs`. Mend it, then migrate again.")
    entries = []
    for number, written in enumerate(jobs, 1):
        try:
            entries.append(_entry(_Job.model_validate(written), path, source_reader.clock.now()))
        except ValidationError as error:
            field = ".".join(map(str, error.errors()[0]["loc"])) or "form"
            source_reader.leave(
                path, f"The {field} of job {number} is unknown. Use `jobs add` for it."
            )
    return entries


def _entry(job: _Job, path: Path, now: datetime) -> PlanEntry:
    prompt = (job.prompt or "").strip() or (job.script and f"Run the script {job.script}.") or ""
    text = "\n\n".join(filter(None, (prompt, " ".join(job.commands))))
    schedule, name = _schedule(job.schedule), name_from(job.name or job.id) or "job"
    try:
        is_over = schedule.after(now, now) is None
        skip = "It was to run once, and its time has passed." if is_over else ""
    except InputError as error:
        skip = quoting("Add it with `jobs add` instead.", error)
    return PlanEntry(
        text or name,
        path,
        1,
        "job",
        job.name or "",
        job=ForeignJob(name, schedule, tuple(dict.fromkeys(_needs(job)))),
        id=digest(job.id or name, job.id or text),
        skip=skip if text else "It has no prompt.",
    )


def _schedule(when: _When) -> Schedule:
    if when.kind == "once":
        return Schedule("once", when.run_at)
    if when.kind == "cron":
        return Schedule("cron", when.expr)
    unit = next(unit for unit, minutes in _MINUTES_IN.items() if not when.minutes % minutes)
    return Schedule("every", f"{when.minutes // _MINUTES_IN[unit]}{unit}")


def _needs(job: _Job) -> Iterator[str]:
    for toolset in job.enabled_toolsets or ():
        yield from _TOOLSETS.get(toolset, (toolset,))
    yield from (
        t for sign, t in _TOOLS_BY_SIGN.items() if re.search(sign, job.prompt or "", re.IGNORECASE)
    )
    yield from job.commands
    for target in job.deliver if isinstance(job.deliver, list) else (job.deliver or "").split(","):
        if target and target != "local":
            yield f"delivery to {target.partition(':')[0].strip()}"
    if job.script:
        yield f"the script {job.script}"
    if job.workdir:
        yield f"the folder {job.workdir}"
    if job.context_from:
        yield "the output of another job"
    if job.schedule.kind != "once" and job.repeat and job.repeat.times:
        yield f"a limit of {job.repeat.times} runs"
