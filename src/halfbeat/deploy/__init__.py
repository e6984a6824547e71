"""Running on a Ray cluster. It needs the `ray` extra."""

from halfbeat.runtime.packages import require

require("Running replicas on Ray", "ray")
