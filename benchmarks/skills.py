"""How often the right skill loads, and how often one loads for nothing.

    python -m benchmarks.skills [--half tuning] [--misses] [--openclaw UNPACKED_PACKAGE]

The skills and messages in data/skills/ are invented and model-labelled. A false load is any skill
loading for a `near` or an `ordinary` message. The bundled skills are on, as in a new home.
`--openclaw` takes the unpacked npm package openclaw 2026.9.6, of which nothing is run.
"""

import argparse
import statistics
import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cloison.clock import Clock
from cloison.language.frontmatter import render
from cloison.search.local import LocalEmbedder
from cloison.search.query import Query
from cloison.skills import Skills, Switches
from cloison.storage.history import Changes
from cloison.storage.paths import AllowedPaths, Folder, real
from cloison.storage.sqlite import SqliteDatabases

DATA = Path(__file__).parent / "data/skills"
HALVES = ("tuning", "held-out")
KINDS = ("wanted", "near", "ordinary")


@dataclass(frozen=True)
class Case:
    kind: str
    message: str
    about: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    case: Case
    loaded: tuple[str, ...]
    seconds: float

    @property
    def right(self) -> bool:
        if self.case.kind == "wanted":
            return bool({*self.loaded} & {*self.case.about})
        return not self.loaded


def read(name: str) -> dict:
    return tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8"))


def cases_of(half: dict) -> list[Case]:
    return [Case("ordinary", message) for message in half["ordinary"]] + [
        Case(kind, message, (name,))
        for name, skill in half["skills"].items()
        for kind in ("wanted", "near")
        for message in skill[kind]
    ]


@contextmanager
def installed(invented: Mapping[str, dict], package: Path | None = None) -> Iterator[Skills]:
    with TemporaryDirectory() as scratch:
        root = real(Path(scratch))
        for name, skill in invented.items():
            file = root / "skills" / name / "SKILL.md"
            file.parent.mkdir(parents=True)
            file.write_text(render({"name": name, "description": skill["description"]}), "utf-8")
        own = Folder(root, AllowedPaths((root, real(package or root))))
        switches, changes = (
            Switches(("category:knowledge",)),
            Changes(own, [], SqliteDatabases(own), Clock()),
        )
        skills = Skills(
            own.child("skills"),
            own.child("none"),
            switches,
            changes,
            own.child("cache"),
            SqliteDatabases(own),
        )
        with closing(skills):
            for addition in skills.add(package) if package else ():
                if not addition.added:
                    print(f"  not added: {addition.name}: {addition.reason}")
            yield skills


class Bench:
    def __init__(self, show_misses: bool) -> None:
        self._embedder = LocalEmbedder()
        self._queries: dict[str, Query] = {}
        self._show_misses = show_misses

    def run(self, skills: Skills, cases: Sequence[Case], *, meaning: bool = True) -> list[Outcome]:
        outcomes = []
        for case in cases:
            query = self._embedded(case.message) if meaning else Query(case.message, None)
            start = time.perf_counter()
            loaded = tuple(match.skill.name for match in skills.matching(query) if match.loaded)
            outcomes.append(Outcome(case, loaded, time.perf_counter() - start))
        return outcomes

    def in_groups(self, half: dict, size: int) -> list[Outcome]:
        names, outcomes = list(half["skills"]), []
        for start in range(0, len(names), size):
            group = {name: half["skills"][name] for name in names[start : start + size]}
            with installed(group) as skills:
                outcomes += self.run(skills, cases_of({**half, "skills": group}))
        return outcomes

    def report(self, setting: str, outcomes: Sequence[Outcome], *, detail: bool = False) -> None:
        wanted, near, ordinary = ([o for o in outcomes if o.case.kind == kind] for kind in KINDS)
        milliseconds = 1000 * statistics.median(outcome.seconds for outcome in outcomes)
        print(
            f"  {setting:<22} right {share(wanted, True)}   false {share(near + ordinary, False)}"
            f"   near {share(near, False)}   ordinary {share(ordinary, False)}"
            f"   {milliseconds:.2f} ms"
        )
        for outcome in outcomes if detail and self._show_misses else ():
            if not outcome.right:
                print(f"      {outcome.case.kind}: {outcome.case.message} -> {outcome.loaded}")

    def _embedded(self, message: str) -> Query:
        """Embedded beforehand, since a turn pays for that once for all levels."""
        query = self._queries.setdefault(message, Query(message, self._embedder))
        if query.vector is None:
            raise SystemExit(" ".join(query.warnings))
        return query


def share(outcomes: Sequence[Outcome], right: bool) -> str:
    count = sum(outcome.right == right for outcome in outcomes)
    return f"{count / len(outcomes):6.1%} of {len(outcomes):<3}" if outcomes else f"{'-':^13}"


def measure_half(bench: Bench, name: str, package: Path | None) -> None:
    half = read(name)
    cases = cases_of(half)
    print(name)
    with installed(half["skills"]) as skills:
        bench.report(f"{len(half['skills'])} skills", bench.run(skills, cases), detail=True)
        bench.report("keywords only", bench.run(skills, cases, meaning=False))
    for size in (1, 2):
        bench.report(f"{size} at a time", bench.in_groups(half, size))
    if package:
        with installed(half["skills"], package) as skills:
            bench.report("beside openclaw's", bench.run(skills, cases))


def measure_openclaw(bench: Bench, package: Path) -> None:
    print("openclaw")
    with installed({}, package) as skills:
        added = [skill for skill in skills.all() if skill.origin == "profile"]
        print(f"  {len(added)} added: {dict(Counter(skill.status for skill in added))}")
        for skill in added:
            if skill.reason:
                print(f"  {skill.name} ({skill.status}): {skill.reason}")
        cases = [
            Case("wanted", message, tuple(names.split()))
            for names, messages in read("openclaw").items()
            for message in messages
        ]
        cases += [Case("ordinary", message) for message in read("held-out")["ordinary"]]
        bench.report("its own messages", bench.run(skills, cases), detail=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=HALVES, help="measure this half only")
    parser.add_argument("--misses", action="store_true", help="list the messages that went wrong")
    parser.add_argument("--openclaw", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    bench = Bench(options.misses)
    for half in [options.half] if options.half else HALVES:
        measure_half(bench, half, options.openclaw)
    if options.openclaw and options.half != "tuning":
        measure_openclaw(bench, options.openclaw)


if __name__ == "__main__":
    main()
