"""The README and the pages under docs/ say what is so."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_origin

import pytest
import typer.main

from halfbeat.agent.new_project import write_project
from halfbeat.answers.mended_file import MendedFile
from halfbeat.cli.main import app
from halfbeat.evaluate.testing.run import read_tests
from halfbeat.settings import Settings, load_settings

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("src/**/weights/*.md"))
}
# The gateway's example needs a server, and runs beside its other tests.
PRINTED = {
    "README.md": "$28",
    "docs/tutorial.md": "Order 42 is ready for pickup.",
    "docs/reference/library.md": "$28",
    "docs/how-to/tools.md": "sunny in Oslo",
    "docs/how-to/fill.md": "Dana\n",
    "docs/how-to/write-skeletons.md": "NAME: Priya Nair\nQUANTITY: 4\nMOOD: angry\nPHONE:",
}


def blocks(language, *pages):
    return re.findall(rf"```{language}\n(.*?)```", "".join(PAGES[page] for page in pages or PAGES), re.DOTALL)


def commands(*pages):
    lines = (line for block in blocks("sh", *pages) for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("halfbeat ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def setting_names(section, prefix=""):
    for name, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if hasattr(kind, "model_fields")), None)
        by_name = "NAME." if get_origin(field.annotation) is dict else ""
        yield from setting_names(inner, f"{prefix}{name}.{by_name}") if inner else [prefix + name]


def every_command(command, name="halfbeat"):
    if not hasattr(command, "commands"):
        yield name, command
    for word, each in getattr(command, "commands", {}).items():
        yield from every_command(each, f"{name} {word}")


@pytest.fixture
def folder(tmp_path):
    """A reader's working folder, which is the project that the tutorial has them start."""
    write_project(tmp_path)
    return tmp_path


def test_every_python_example_is_run():
    assert {page for page in PAGES if blocks("python", page)} == {*PRINTED, "docs/reference/gateway.md"}


@pytest.mark.parametrize("page", PRINTED)
def test_python_examples(page, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    for example in blocks("python", page):
        exec(example, {})
    assert PRINTED[page] in capsys.readouterr().out


@pytest.mark.parametrize(
    ("page", "name", "printed"),
    [("README.md", "ask", "3 pm"), ("docs/tutorial.md", "ask", "$7")],
)
def test_the_first_commands(page, name, printed, folder):
    [arguments] = (each for each in commands(page) if each[0] == name)
    command = [sys.executable, "-m", "halfbeat", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert printed in result.stdout + result.stderr


def test_every_command_and_flag_shown_exists():
    for arguments in commands():
        command, words = typer.main.get_command(app), iter(arguments)
        while hasattr(command, "commands"):
            command = command.commands[next(words)]
        known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, arguments


def test_the_commands_page_names_every_command_and_flag():
    page = PAGES["docs/reference/commands.md"]
    flags = set(re.findall(r"--[\w-]+", page))
    for name, command in every_command(typer.main.get_command(app)):
        assert re.search(rf"`{name}[ `]", page), name
        for option in (each for each in command.params if each.opts[0].startswith("--")):
            assert flags & {*option.opts, *option.secondary_opts}, (name, option.opts)


def test_the_settings_page_names_every_setting_and_no_other():
    table = PAGES["docs/reference/settings.md"].partition("\n## ")[0]
    first_column = " ".join(re.findall(r"^\| (.*?) \|", table, re.MULTILINE))
    assert set(re.findall(r"`(.*?)`", first_column)) == set(setting_names(Settings))


def test_the_readme_links_to_every_page():
    assert [
        page for page in PAGES if page.startswith("docs/") and f"({page})" not in PAGES["README.md"]
    ] == []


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


def test_the_tests_and_answers_shown_load(tmp_path):
    for name, language in (("tests.csv", "csv"), ("tests.yaml", "yaml")):
        (file := tmp_path / name).write_text(*blocks(language, "docs/how-to/test.md"))
        assert read_tests(file)
    (file := tmp_path / "answers.toml").write_text(*blocks("toml answers.toml"))
    assert MendedFile(file).answer_to("Do you make birthday cakes?")
