"""How a tool can fail, which decides what its caller is told."""


class ToolRefusedError(Exception):
    """The tool did nothing, for a reason that is meant for the caller."""


class ToolFailedError(Exception):
    """The tool did nothing, for a reason that is meant for the log."""


class OutcomeUnknownError(Exception):
    """The tool was started, and may have done its work."""
