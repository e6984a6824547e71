"""The widget in stock Firefox, which Playwright cannot drive. PulseAudio is its microphone and speaker."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from urllib.parse import unquote

import pytest
from realtime_line import PRICE
from waiting import eventually

from halfbeat.speech.audio import Audio, from_pcm

PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.connectivity-service.enabled": False,
    "network.captive-portal-service.enabled": False,
    "media.autoplay.default": 0,  # The page's own click is no gesture of a user's.
    "media.navigator.permission.disabled": True,
    "media.cubeb.sandbox": False,
}
# It presses the button, and reports the widget's text whenever that changes. A reply's words come before its
# sound, which has gaps on a busy machine, so it is QUIET only once the server has finished too.
PAGE = """<script src="http://%s/widget.js"></script><body><script>
let shown, replying;
WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      replying = { "response.created": true, "response.done": false }[JSON.parse(data).type] ?? replying;
    });
  }
};
setInterval(() => {
  const widget = document.querySelector("halfbeat-widget")?.shadowRoot;
  widget?.querySelector(".launcher:not([hidden])")?.click();
  const panel = widget?.querySelector(".panel");
  const speaking = replying || panel?.hasAttribute("data-speaking");
  const text = `${panel?.innerText} ${speaking ? "PLAYING" : "QUIET"}`;
  if (text !== shown) fetch(`/shown?${encodeURIComponent((shown = text))}`);
}, 100);
</script>"""


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.terminate()


def test_a_spoken_question_is_answered_aloud(public, agent, caller, tmp_path_factory):
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (firefox and shutil.which("pulseaudio")):
        pytest.skip("needs firefox and pulseaudio on PATH")
    home, site = tmp_path_factory.mktemp("firefox"), public.site
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "PULSE_SERVER": f"unix:{home}/pulse"}
    modules = [
        "null-sink sink_name=speaker",
        "null-sink sink_name=room",
        "remap-source master=room.monitor source_name=microphone",
        f"native-protocol-unix auth-anonymous=1 socket={home}/pulse",
    ]
    (home / "user.js").write_text(
        "".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()
        )
    )
    caller(PRICE).save(question := home / "question.wav")
    site.pages["/firefox"] = PAGE % public.address

    def shows(*words):
        text = unquote(next((path for path in site.asked[::-1] if path.startswith("/shown")), ""))
        return all(each in text for each in words)

    with ExitStack() as held:
        loading = (f"--load=module-{module}" for module in modules)
        held.enter_context(running("pulseaudio", "-n", "--exit-idle-time=-1", *loading, env=env))
        assert eventually((home / "pulse").exists)
        held.enter_context(running(firefox, "--headless", "--profile", home, f"{site.url}/firefox", env=env))
        assert eventually(lambda: shows("Listening", "automated", "QUIET")), site.asked[-1]
        speaker = held.enter_context((home / "speaker.pcm").open("wb"))
        record = "parec", "--device=speaker.monitor", "--rate=16000", "--channels=1", "--latency-msec=50"
        held.enter_context(running(*record, env=env, stdout=speaker))
        subprocess.run(["paplay", "--device=room", question], env=env, check=True)
        assert eventually(lambda: shows("day pass", "$28", "QUIET")), site.asked[-1]
    heard = Audio(from_pcm((home / "speaker.pcm").read_bytes()), 16_000)
    assert "28" in agent.transcribe(heard)
