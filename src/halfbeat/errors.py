"""Errors whose messages name the cause and the remedy, fit to show to a user."""


class HalfbeatError(Exception):
    """The base of every error that halfbeat raises on purpose."""


class SettingError(HalfbeatError):
    """A setting is unknown or out of range."""


class InputError(HalfbeatError):
    """Text, audio or a data file cannot be used."""


class DocumentError(InputError):
    """A document, or a folder of them, cannot be read."""


class ModelError(HalfbeatError):
    """A model cannot be found, downloaded or opened."""
