"""The end of turn on recordings: delay against cut-ins, by audio time."""
