import numpy as np


def share_above_db(audio, hertz):
    """How much of the audio's energy lies above a frequency."""
    power = np.abs(np.fft.rfft(audio.samples)) ** 2
    return 10 * np.log10(
        power[np.fft.rfftfreq(len(audio.samples), 1 / audio.rate) > hertz].sum() / power.sum()
    )
