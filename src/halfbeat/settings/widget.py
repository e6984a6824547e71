"""The call button that other sites embed."""

from halfbeat.settings.section import Origins, Section


class Widget(Section):
    origins: Origins = ()  # Of the sites that may show it. Anyone can then call, with no key.
