"""Every `python` and `sh` block in the README and the docs runs, and every link leads somewhere.

The blocks of a page run in order. They share a namespace, and a scratch folder that holds a copy
of examples/. A line `<!-- not run: reason -->` before a block leaves it out.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from helpers import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^(?P<excuse> *<!-- not run: .+ -->\n+)?(?P<indent> *)```(?P<language>\w*)\n"
    r"(?P<code>(?:.*\n)*?)(?P=indent)```$",
    re.MULTILINE,
)


def runnable_blocks(text):
    """The language, first line and code of each block."""
    return [
        (
            block["language"],
            text.count("\n", 0, block.start("code")),
            textwrap.dedent(block["code"]),
        )
        for block in BLOCK.finditer(text)
        if block["language"] in ("python", "sh") and not block["excuse"]
    ]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Makes a scratch folder current, with `python` and `magicshot` being the ones under test."""
    commands = tmp_path / "bin"
    commands.mkdir()
    for name, arguments in (("python", ""), ("magicshot", "-m magicshot")):
        script = commands / name
        script.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {arguments} "$@"\n')
        script.chmod(0o755)
    path = [str(commands), str(Path(sys.executable).parent), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(path))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("MAGICSHOT_CACHE_DIR", str(tmp_path / "cache"))
    shutil.copytree(ROOT / "examples", tmp_path / "page" / "examples")
    monkeypatch.chdir(tmp_path / "page")


def test_blocks_are_found_unless_excused():
    text = (
        "```text\na\n```\n\n<!-- not run: slow -->\n```sh\nb\n```\n- c\n  ```python\n  d\n  ```\n"
    )
    assert runnable_blocks(text) == [("python", 10, "d\n")]


@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if runnable_blocks(page.read_text())], ids=lambda p: p.name
)
def test_blocks_run(page):
    namespace = {"__name__": "__main__"}
    for language, line, code in runnable_blocks(page.read_text()):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
        else:
            shell = ["bash", "-e", "-o", "pipefail", "-c", code]
            done = subprocess.run(shell, stdin=subprocess.DEVNULL, timeout=300)
            assert done.returncode == 0, f"{page.name}, line {line + 1}:\n{code}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
