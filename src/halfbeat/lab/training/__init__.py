"""The recipes for the weights that ship in the package."""
