"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """A container's CPU quota counts, since it still sees all of its host's cores."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([visible, *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores, for the process's control groups and those above them, in either of Linux's versions."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text("utf-8").splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, names = root / "sys/fs/cgroup", ["cpu.max"]
        elif "cpu" in controllers.split(","):
            mount, names = root / "sys/fs/cgroup/cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]
        else:
            continue
        # A container may be told its host's name for the group, and have that group mounted at the top.
        for folder in (own := Path(group.lstrip("/")), *own.parents):
            with suppress(OSError):
                quota, period = " ".join((mount / folder / name).read_text("utf-8") for name in names).split()
                if quota not in ("max", "-1"):
                    yield int(quota) / int(period)
