"""Download and prepare the default models before the tests, where the progress bars can be seen."""

from halfbeat import Agent
from halfbeat.runtime.logs import log_to_stderr

log_to_stderr()
Agent().warm()
