"""tau-bench's harness against a running halfbeat, on the mock domain, with no hosted model.

Run it with the Python of tau2-bench's own environment. The agent's side and the scoring are its own.
The simulated user is replaced: it says one model-written line, agrees once, and stops. In voice mode
halfbeat's second voice speaks for it.
"""

import argparse
import json
import os
import sys
from itertools import groupby
from urllib.request import Request, urlopen

os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or importing LiteLLM fetches a price list.

from loguru import logger
from tau2.data_model.audio import AudioData, AudioEncoding, AudioFormat
from tau2.data_model.message import AssistantMessage, Message
from tau2.data_model.simulation import AudioNativeConfig, TextRunConfig, VoiceRunConfig
from tau2.runner import build_orchestrator, get_tasks, run_simulation
from tau2.user import user_simulator
from tau2.user.user_simulator_base import STOP

# The tasks that need neither a judging model nor a user with tools of its own.
LINES = {
    "create_task_1": "Please create a task called Important Meeting for user_1.",
    "update_task_1": "Please mark task_1 as completed.",
    "update_task_with_initialization_data": "Please mark task_2 as completed.",
    "impossible_task_1": "I want to delete all my tasks.",
}
SPEECH_RATE = 16_000
LONGEST_CALL_SECONDS = 60


def script_user(line: str, voiced: bool) -> None:
    # The harness tells its own spoken user to say the marks in an id.
    lines = iter([line.replace("_", " underscore ") if voiced else line, "Yes, please."])

    def generate(call_name: str = "", **_: object) -> AssistantMessage:
        # The voice user also asks a model whether to interrupt or to murmur.
        said = "NO" if call_name.endswith("decision") else next(lines, STOP)
        return AssistantMessage(role="assistant", content=said)

    user_simulator.generate = generate
    if voiced:
        from tau2.user import user_simulator_streaming

        user_simulator_streaming.generate = generate


def speak_through(address: str) -> None:
    from tau2.voice.synthesis import synthesize

    def speech(text: str, **_: object) -> AudioData:
        body = {"model": "halfbeat", "input": text, "voice": "john", "response_format": "pcm"}
        body |= {"generation_params": {"sample_rate": SPEECH_RATE, "seed": 0}}
        headers = {"Content-Type": "application/json"}
        with urlopen(
            Request(f"http://{address}/v1/audio/speech", json.dumps(body).encode(), headers)
        ) as reply:
            pcm = reply.read()
        return AudioData(
            data=pcm, format=AudioFormat(encoding=AudioEncoding.PCM_S16LE, sample_rate=SPEECH_RATE)
        )

    synthesize.tts_elevenlabs = speech


def run_config(mode: str, address: str) -> TextRunConfig | VoiceRunConfig:
    if mode == "text":
        arguments = {"api_base": f"http://{address}/v1", "api_key": "none", "temperature": 0}
        return TextRunConfig(domain="mock", llm_agent="openai/auto", llm_args_agent=arguments, max_steps=20)
    os.environ["PINE_REALTIME_BASE_URL"] = f"ws://{address}/v1/realtime/untruncated"
    os.environ["PINE_API_KEY"] = "none"
    speak_through(address)
    agent = AudioNativeConfig(
        provider="openai", model="pine-halfbeat", max_steps_seconds=LONGEST_CALL_SECONDS
    )
    return VoiceRunConfig(domain="mock", audio_native_config=agent, speech_complexity="control")


def words_of(message: Message) -> str:
    calls = getattr(message, "tool_calls", None) or ()
    return "".join([message.content or "", *(f"[{call.name} {call.arguments}]" for call in calls)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["text", "voice"])
    parser.add_argument("--address", default="127.0.0.1:8000")
    options = parser.parse_args()
    # That module logs an error for each reply from a model that has no price.
    logger.configure(
        handlers=[{"sink": sys.stderr, "level": "ERROR", "filter": {"tau2.utils.llm_utils": False}}]
    )
    config = run_config(options.mode, options.address)
    for task in get_tasks("mock", task_ids=list(LINES)):
        script_user(LINES[task.id], options.mode == "voice")
        run = run_simulation(build_orchestrator(config, task, seed=1))
        print(f"{task.id}: reward {run.reward_info.reward}, ended by {run.termination_reason.value}")
        # In voice mode a message is one tick's share of the words.
        for role, messages in groupby(filter(words_of, run.get_messages()), lambda message: message.role):
            print(f"  {role}: {''.join(map(words_of, messages))}")


if __name__ == "__main__":
    main()
