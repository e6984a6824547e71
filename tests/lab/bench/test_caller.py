import math

import pytest

from halfbeat.lab.bench.caller import _ExchangeRecorder
from halfbeat.lab.bench.phone import Arrival


@pytest.mark.parametrize(("begun", "cut_in", "delay_ms"), [(9.9, True, math.inf), (10.3, False, 400)])
def test_a_reply_to_half_a_question_is_a_cut_in_even_if_it_sounds_later(begun, cut_in, delay_ms):
    listener = _ExchangeRecorder(finished_at=10)
    listener.note(Arrival({"type": "response.created"}, begun))
    listener.note(Arrival({"type": "response.output_audio_transcript.delta", "delta": "At 8."}, begun))
    listener.note(Arrival({"type": "response.output_audio.delta"}, 10.4, audible=(10.4, 10.44)))
    assert listener.exchange.cut_in is cut_in
    assert listener.exchange.voice_to_voice_ms == pytest.approx(delay_ms)
