"""The README and the pages under docs/ say what is so."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from halfbeat.cli.main import app
from halfbeat.settings import load_settings

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("src/**/weights/*.md"))
}
# The gateway's example needs a server, and runs beside its other tests.
PRINTED = {
    "README.md": "$28",
    "docs/api.md": "$28",
    "docs/calls.md": "sunny in Oslo",
    "docs/fill.md": "Dana\n",
    "docs/prompting.md": "NAME: Priya Nair\nQUANTITY: 4\nMOOD: angry\nPHONE:",
}


def blocks(language, *pages):
    return re.findall(rf"```{language}\n(.*?)```", "".join(PAGES[page] for page in pages or PAGES), re.DOTALL)


def commands(*pages):
    lines = (line for block in blocks("sh", *pages) for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("halfbeat ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_python_example_is_run():
    assert {page for page in PAGES if blocks("python", page)} == {*PRINTED, "docs/gateway.md"}


@pytest.mark.parametrize("page", PRINTED)
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in blocks("python", page):
        exec(example, {})
    assert PRINTED[page] in capsys.readouterr().out


@pytest.mark.parametrize(("name", "printed"), [("ask", "7 am"), ("say", "ready.wav")])
def test_the_readmes_quick_commands(name, printed, tmp_path):
    [arguments] = (each for each in commands("README.md") if each[0] == name)
    command = [sys.executable, "-m", "halfbeat", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed in result.stdout + result.stderr


def test_every_command_and_flag_shown_exists():
    for arguments in commands():
        command, words = typer.main.get_command(app), iter(arguments)
        while hasattr(command, "commands"):
            command = command.commands[next(words)]
        known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, arguments


def test_every_config_shown_loads(tmp_path):
    for text in blocks("toml"):
        (file := tmp_path / "halfbeat.toml").write_text(text, encoding="utf-8")
        assert load_settings(file).version == 1


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
