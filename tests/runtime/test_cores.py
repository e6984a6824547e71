import pytest

from halfbeat.runtime import cores

V1 = "5:cpuset:/docker/f00\n4:cpu,cpuacct:/docker/f00\n0::/\n"


@pytest.mark.parametrize(
    ("memberships", "files", "quotas"),
    [
        ("0::/\n", {"cpu.max": "200000 100000\n"}, [2]),
        ("0::/\n", {"cpu.max": "max 100000\n"}, []),
        ("0::/a.slice/b:1\n", {"a.slice/cpu.max": "50000 100000\n", "a.slice/b:1/cpu.max": "max 1\n"}, [0.5]),
        (V1, {"cpu/cpu.cfs_quota_us": "150000\n", "cpu/cpu.cfs_period_us": "100000\n"}, [1.5]),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, []),
        (None, {}, []),
    ],
    ids=["a container", "no limit", "a parent's limit", "version 1", "version 1 without", "not Linux"],
)
def test_quotas_are_read_from_control_groups(tmp_path, memberships, files, quotas):
    written = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (written | {"proc/self/cgroup": memberships} if memberships else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(cores.cpu_quotas(tmp_path)) == quotas


@pytest.mark.parametrize(("quotas", "usable"), [([], 16), ([0.25], 1), ([4, 1.5], 2), ([64], 16)])
def test_a_quota_counts_as_the_number_of_cores(monkeypatch, quotas, usable):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(cores, "cpu_quotas", lambda: quotas)
    assert cores.usable_cores() == usable
