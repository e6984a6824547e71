"""The light install's lock, what that install refuses, and what other systems lack."""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
LEFT_OUT = {"torch", "transformers", "faker", "speechmos"}
SYSTEMS = [
    ("linux", "Linux", "posix", "x86_64"),
    ("linux", "Linux", "posix", "aarch64"),
    ("darwin", "Darwin", "posix", "arm64"),
    ("win32", "Windows", "nt", "AMD64"),
]


def applying(lines, environment):
    requirements = (Requirement(line) for line in lines if not line.startswith("#"))
    return [each for each in requirements if not each.marker or each.marker.evaluate(environment)]


def pins(file, environment):
    lines = applying((ROOT / file).read_text("utf-8").splitlines(), environment)
    return {canonicalize_name(each.name): str(each.specifier).removeprefix("==") for each in lines}


@pytest.fixture(scope="module")
def installed():
    return {canonicalize_name(each.name): each.requires or [] for each in distributions()}


@pytest.mark.parametrize("python", ["3.11.2", "3.11.9", "3.14.0"])
@pytest.mark.parametrize("system", SYSTEMS, ids=lambda system: f"{system[0]}-{system[3]}")
def test_the_lock_is_in_step(system, python, installed):
    """If this fails, run `make lock`, and add any new package to constraints.txt."""
    environment = dict(
        zip(("sys_platform", "platform_system", "os_name", "platform_machine"), system, strict=True),
        python_full_version=python,
        python_version=python.rpartition(".")[0],
    )
    locked = pins("requirements-light.txt", environment)
    assert locked.items() <= pins("constraints.txt", environment).items()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pending, needed = applying(project["dependencies"], environment), {}
    assert {canonicalize_name(each.name) for each in pending} >= LEFT_OUT  # `pip install .` has them all.
    while pending:
        requirement = pending.pop()
        if (name := canonicalize_name(requirement.name)) not in LEFT_OUT:
            assert requirement.specifier.contains(locked[name]), requirement
            for extra in {"", *requirement.extras} - needed.setdefault(name, set()):
                needed[name].add(extra)
                pending += applying(installed.get(name, []), environment | {"extra": extra})
    assert needed.keys() == locked.keys()


def run_without(modules, code, folder, *arguments, **variables):
    """The hub is off and its cache is empty, so a download would give another error."""
    script = f"import sys; sys.modules.update(dict.fromkeys({sorted(modules)}))\n{code}"
    empty = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(folder / "hub")}
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        cwd=folder,
        env=os.environ | empty | variables,
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("command", "config", "needs", "target"),
    [
        *((f"train {what}", "", "torch, faker", ".") for what in ("voice", "caller", "worker", "drafter")),
        ("bench speech", "", "speechmos", "."),
        ("bench context", "", "speechmos", "."),
        ("serve --port 0", "checkpoints.open.model = 'some/model'", "torch, transformers", "."),
        ("demo", "compute.device = 'cuda'", "torch", "."),
        ("ask Why?", "compute.precision = 'bf16'", "torch", "."),
        ("serve --replicas 2", "", "ray", "'.[ray]'"),
        ("bench rag --replicas 2", "", "ray", "'.[ray]'"),
    ],
)
def test_what_needs_more_says_how_to_get_it(command, config, needs, target, tmp_path):
    (tmp_path / "halfbeat.toml").write_text(config, "utf-8")
    main = "from halfbeat.cli.main import main; main()"
    result = run_without({*LEFT_OUT, "ray"}, main, tmp_path, *command.split())
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert f"needs {needs}, which" in result.stderr
    assert result.stderr.endswith(f"pip install {target}\n")


def test_the_library_raises_the_same_words(tmp_path):
    code = "import halfbeat\ntry: halfbeat.Agent()\nexcept halfbeat.HalfbeatError as error: print(error)"
    result = run_without(LEFT_OUT, code, tmp_path, HALFBEAT_PRECISION="fp16")
    assert re.fullmatch(r"A planner .* needs torch, .* pip install \.\n", result.stdout)


def test_the_load_benchmark_imports_without_the_modules_that_windows_lacks(tmp_path):
    code = "from halfbeat.lab.bench.load import capacity, garbage, sizes, soak"
    result = run_without({"resource", "fcntl", "termios", "grp", "pwd"}, code, tmp_path)
    assert result.returncode == 0, result.stderr


def test_no_file_is_read_in_the_systems_own_encoding():
    """On Windows that is not UTF-8."""
    assert not [file for file in ROOT.glob("src/**/*.py") if ".read_text()" in file.read_text("utf-8")]
