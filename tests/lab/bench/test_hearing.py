import pytest
from background_sounds import RATE, knocks, tune

from halfbeat import InputError
from halfbeat.lab.bench.hearing import bench_accents, bench_noise
from halfbeat.speech.audio import Audio

SAID = "The book is on the table."


def save(audio, file):
    file.parent.mkdir(parents=True, exist_ok=True)
    audio.save(file)


def test_word_errors_are_counted_for_a_splits_adults(agent, caller, tmp_path):
    with pytest.raises(InputError, match="Check --data"):
        bench_accents(agent.ears, tmp_path, "test", 5, babble=False)
    save(caller(SAID), (folder := tmp_path / "speechocean762" / "test") / "said.wav")
    tables = {
        "spk2age": "adult 30\nchild 8",
        "utt2spk": "1 adult\n2 child",
        "wav.scp": "1 test/said.wav\n2 test/said.wav",
        "text": "1 THE BOOK IS ON THE FLOOR\n2 HELLO",
    }
    for name, text in tables.items():
        (folder / name).write_text(text)
    [row] = bench_accents(agent.ears, tmp_path, "test", 5, babble=False)["recognition"]
    assert (row["n"], row["wer"]) == (1, pytest.approx(1 / 6, abs=0.01))


def test_replies_to_sounds_are_counted(agent, caller, tmp_path):
    save(Audio(tune(), RATE), tmp_path / "noise/music/test/tune.wav")
    save(Audio(knocks(), RATE), door := tmp_path / "noise/household/door/4-1.opus")
    door.rename(door.with_suffix(".ogg"))
    for name in "ab":
        save(caller(SAID), tmp_path / f"coffee/audio/{name}.opus")
    replies = {row["sound"]: row["replies"] for row in bench_noise(agent, tmp_path, "test")["noise"]}
    assert replies["music"] == replies["household"] == replies["television, after the caller"] == 0
