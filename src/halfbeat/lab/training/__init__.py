"""The recipes for the weights that ship in the package."""

from halfbeat.runtime.packages import require

require("Training", "torch", "faker")
