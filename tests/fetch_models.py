"""Download and prepare the default models before the tests, where the progress bars can be seen."""

import logging

from halfbeat import Agent
from halfbeat.speech.piper_voice import PiperVoice

logging.getLogger("halfbeat").addHandler(logging.StreamHandler())
logging.getLogger("halfbeat").setLevel(logging.INFO)
Agent().warm()
PiperVoice("en_US-john-medium")
