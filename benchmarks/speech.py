"""Time to first audio beside piper-tts, with the same Piper voice and threads, text by text in one run.

python benchmarks/speech.py --data DATA
"""

from pathlib import Path

from page import command_line, ms, publish

from halfbeat.lab.bench.speech import first_audio, sentences_of, timed_speakers
from halfbeat.settings import Settings
from halfbeat.speech.synthesis.voice import Voice


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--data", type=Path, help="For Harvard sentences, in place of the handbook's.")
    options = parser.parse_args()

    voice = Voice()
    times = first_audio(timed_speakers(voice, Settings(), 0), sentences_of(options.data), voice.sample_rate)
    rows: dict[int, dict[str, object]] = {}
    for each in times:
        row = rows.setdefault(each["words"], {"Words": each["words"]})
        row[each["voice"]] = f"{ms(each['p50_ms'])} / {ms(each['p95_ms'])}"
    publish("speech", list(rows.values()), f"P50 / P95, n = {times[0]['n']}.", options.write)


if __name__ == "__main__":
    main()
