"""Running a decoding to its end."""


def decoded(passes, decoding):
    steps = passes.decode(decoding)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
