"""The recipe for the end of turn: a model of the words, and a head that also hears the pause."""
