"""The console's playout buffer, on a made-up clock."""

import numpy as np
import pytest

from halfbeat.call.pacer import LEAD_SECONDS

CHUNK_SECONDS = 0.04
PLAY = """async (clauses) => {
  let now = 0;
  let timer = null;
  let starts;
  window.setTimeout = (action, ms) => (timer = { action, due: now + ms / 1000 });
  window.clearTimeout = () => (timer = null);
  window.AudioContext = class {
    state = "running";
    baseLatency = 0;
    createBuffer = () => ({ copyToChannel() {} });
    get currentTime() { return now; }
  };
  window.AudioBufferSourceNode = class {
    connect() {}
    start(at) { starts.push(at); }
  };
  const { Player } = await import("/console/player.js");
  const player = new Player({ onChange() {} });
  player.setRate(24000);
  return clauses.map((arrivals) => {
    starts = [];
    for (const arrival of arrivals) {
      if (timer?.due <= arrival) {
        now = timer.due;
        timer.action();
      }
      now = arrival;
      player.play(new Float32Array(960));
    }
    player.rest();
    return starts;
  });
}"""


@pytest.fixture
def play(launch_browser, server):
    """Takes the arrival times of each clause's chunks, and gives the times at which they sound."""
    page = launch_browser().new_page()
    page.goto(f"http://{server.address}/healthz")
    return lambda clauses: page.evaluate(PLAY, clauses)


def arrivals(clauses, jitter):
    """As the server paces them, over a line that keeps their order."""
    sent = np.maximum(np.arange(50) * CHUNK_SECONDS - LEAD_SECONDS, 0) + 3 * np.arange(clauses)[:, None]
    delays = np.random.default_rng(1).uniform(0, jitter, sent.shape)
    return np.maximum.accumulate(sent + delays, axis=1).tolist()


def gaps(starts):
    return (np.diff(starts) > CHUNK_SECONDS + 1e-6).sum(axis=1).tolist()


def test_the_buffer_adapts_to_the_line(play):
    assert play(arrivals(1, jitter=0))[0][0] < 0.02
    assert gaps(play(arrivals(20, jitter=0.08))) == [0] * 20
    assert 0 < sum(gaps(play(arrivals(20, jitter=0.25)))) <= 4
