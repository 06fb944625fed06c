"""Runs clang-tidy on every source of a configured build, or on those under the given paths.

Most of clang-tidy's time goes to the standard headers, so the sources of one folder are read as one
translation unit. Sources whose private names clash are split into smaller groups.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
Flags = tuple[str, ...]


def groups_of(build: Path, paths: list[Path]) -> list[tuple[Flags, list[Path]]]:
    """A source that is built several times, as for each instruction set, is linted once."""
    listed = subprocess.run(
        ["git", "ls-files", "-co", "--exclude-standard"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    ours = {ROOT / name for name in listed.stdout.splitlines()}
    flags_of: dict[Path, Flags] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source in ours and any(map(source.is_relative_to, paths)):
            words = shlex.split(entry["command"])
            flags_of[source] = tuple(words[1 : words.index("-o")])
    groups = defaultdict(list)
    for source, flags in sorted(flags_of.items()):
        groups[source.parent, flags].append(source)
    return [(flags, sources) for (_, flags), sources in groups.items()]


def findings(flags: Flags, sources: list[Path]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{source}"\n' for source in sources)
        unit.flush()
        parse = ["clang++", "-fsyntax-only", "-w", *flags, unit.name]
        if len(sources) > 1 and subprocess.run(parse, capture_output=True).returncode != 0:
            half = len(sources) // 2
            return findings(flags, sources[:half]) + findings(flags, sources[half:])
        tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", unit.name]
        done = subprocess.run([*tidy, "--", *flags], capture_output=True, text=True)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"{tidy} failed\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT])
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    groups = groups_of(args.build.resolve(), [path.resolve() for path in args.paths])
    if not groups:
        parser.error(f"{args.build} builds no source under those paths")
    with ThreadPoolExecutor(args.jobs) as pool:
        report = "".join(pool.map(lambda group: findings(*group), groups))
    print(report or f"clang-tidy: {sum(len(sources) for _, sources in groups)} sources are clean")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
