import numpy as np
import pytest
import torch

import halfbeat
from halfbeat import InputError, ModelError, speak
from halfbeat.call import events
from halfbeat.lab.bench.measures import word_error_rate
from halfbeat.lab.training.voice_model import DenoiserModule
from halfbeat.runtime import hub
from halfbeat.runtime.network import Network
from halfbeat.runtime.scheduler import Job
from halfbeat.runtime.weights_file import TrainedWeights
from halfbeat.settings import Generation
from halfbeat.speech.audio import Audio
from halfbeat.speech.synthesis.denoiser import TEMPERATURE
from halfbeat.speech.synthesis.first_block import Costs, FirstBlock
from halfbeat.speech.synthesis.piper_graph import PiperGraph
from halfbeat.speech.synthesis.piper_voice import PiperVoice
from halfbeat.speech.synthesis.stream import LONGEST_SENTENCE_WORDS, Speech, speakable
from halfbeat.speech.synthesis.text_encoder import TextEncoder
from halfbeat.speech.synthesis.voice import Sentence

TEXT = "Your order is ready, and you can collect it from the front desk before the evening."


def sentence(voice, first, text=TEXT, **settings):
    made = Sentence(voice, text, Generation(**settings), first, np.random.default_rng(0), Job())
    return made, np.concatenate(list(made.blocks()))


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "The total is $45.50, due on June 3rd.",
        "Take 25% off the 3rd item.",
        "Yes.",
        "No",
        "Seven.",
        "Monday",
        "1850",
    ],
)
def test_speech_is_heard_as_it_was_written(text):
    heard = halfbeat.transcribe(speak(text, seed=1).audio())
    assert word_error_rate([(heard, text)]) == 0


@pytest.mark.parametrize("rate", [8_000, 16_000, 22_050, 24_000, 44_100, 48_000])
def test_chunks_last_40_ms_at_any_rate(rate):
    chunks = list(speak("Good morning.", sample_rate=rate, seed=1))
    assert {(len(chunk.samples), chunk.sample_rate) for chunk in chunks} == {(rate // 25, rate)}
    assert len(chunks) == pytest.approx(len(list(speak("Good morning.", seed=1))), abs=1)


def test_a_seed_repeats_and_every_control_changes_the_speech():
    def said(**changes):
        return b"".join(speak("Good morning.", **{"seed": 1} | changes))

    assert said() == said()
    variants = [said(), said(seed=2), said(steps=1), said(steps=32), said(guidance=1), said(speed=1.5)]
    assert len(set(variants)) == len(variants)


def test_speech_starts_at_once_and_without_a_click():
    samples = speak(TEXT, seed=1).audio().samples
    assert samples[0] == samples[-1] == 0
    assert np.abs(samples[: 22_050 // 50]).max() > 0.01


def test_blocks_render_what_pipers_vocoder_renders_at_once(agent):
    made, samples = sentence(agent.voice, FirstBlock(8, 6))
    graph = PiperGraph(agent.voice.piper.model_file)
    vocoder = Network(graph.cut({graph.latent: "latent"}, [graph.waveform]).SerializeToString())
    whole = vocoder.run(Job(), {"latent": made.latents.T[None]})[0].ravel()
    edge = agent.voice.vocoder.margin * agent.voice.vocoder.hop
    np.testing.assert_allclose(samples[edge:-edge], whole[edge:-edge], atol=1e-4)


@pytest.mark.parametrize("name", ["en_US-ljspeech-medium", "en_US-john-medium"])
@pytest.mark.parametrize("phonemes", ["ɐ", "jʊɹ ˈɔːɹdɚɹ ɪz ɹˈɛdi, θˈæŋk juː."])
def test_the_text_encoder_computes_what_pipers_does(name, phonemes):
    graph = PiperGraph((voice := PiperVoice(name)).model_file)
    original = graph.cut({graph.duration_noise: "noise"}, [graph.durations, graph.mean, graph.log_scale])
    noise = np.random.default_rng(0).standard_normal((2 * len(phonemes) + 3, 2), np.float32)
    inputs = voice.inputs(phonemes, 0.3) | {"noise": noise.T[None]}
    durations, *encodings = Network(original.SerializeToString()).run(Job(), inputs)
    ours = TextEncoder(voice)(phonemes, 0.3, noise, Job())
    assert ours[0].tolist() == durations.ravel().tolist()
    np.testing.assert_allclose(ours[1], np.hstack(encodings)[0].T, atol=1e-3)


def test_small_blocks_denoise_to_the_latents_of_one_large_block(agent):
    small, large = (
        sentence(agent.voice, FirstBlock(size, 6), "Your order is ready.")[0] for size in (8, 500)
    )
    error = np.abs(small.latents - large.latents).mean(axis=1) / large.latents.std()
    assert error.max() < 0.15


@torch.no_grad()
def test_the_graph_computes_what_was_trained(agent):
    tensors = TrainedWeights.load(hub.SHIPPED_WEIGHTS / "voice-ljspeech.safetensors", "voice").tensors
    model = DenoiserModule(192)
    assert not model.load_state_dict({k: torch.tensor(v) for k, v in tensors.items()}, False).missing_keys
    text = sentence(agent.voice, None)[0].text_frames.frames[:40]
    noise = np.random.default_rng(0).standard_normal((40, 192), np.float32)
    standard = torch.tensor((text - tensors["text_mean"]) / tensors["text_deviation"]).expand(2, -1, -1)
    shift = np.full((40, 2), [2, -3], np.float32)
    latent = torch.tensor(noise) * TEMPERATURE
    for time in (0.0, 0.5):
        given = standard, torch.tensor([True, False]), torch.tensor(shift)
        guided, free = model(latent.expand(2, -1, -1), torch.full((2,), time), *given)
        latent = latent + guided / 2 + 0.8 * (guided - free) / 6  # A third of each step is guided.
    ours = agent.voice.denoiser.block(text, shift, noise, noise[:0], 2, 1.8, Job())
    assert (
        np.abs((ours - tensors["latent_mean"]) / tensors["latent_deviation"] - latent.numpy()).mean() < 0.05
    )


def test_word_timings_say_where_each_word_is(agent):
    speech = speak("It is one of the oldest in the town. Tickets cost $45, and children come free.", seed=1)
    audio, words = speech.audio(), speech.words
    assert " ".join(word.text for word in words[7:13]) == "the town Tickets cost forty-five dollars"
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert times[-1] <= audio.seconds
    rest = Audio(audio.samples[int(words[-3].start * audio.rate) :], audio.rate)
    assert word_error_rate([(agent.transcribe(rest), "children come free")]) == 0


@pytest.mark.parametrize(
    ("target", "block"), [(500, (32, 6)), (71, (16, 6)), (56, (8, 6)), (42, (8, 4)), (1, (8, 2))]
)
def test_a_target_shrinks_the_first_block_and_then_its_steps(target, block):
    costs = Costs(text=10, step_per_frame=0.25, vocoder_per_frame=0.5, extra_frames=16)
    assert costs.first_block(target, steps=6) == FirstBlock(*block)


def test_a_target_is_met_from_this_machines_costs(agent):
    tight, loose = (Speech.of(agent.voice, TEXT, Generation(), target).first_block for target in (0.001, 1e6))
    assert (tight, loose) == (FirstBlock(8, 2), FirstBlock(32, 6))


def test_a_sentence_without_end_is_spoken_in_pieces():
    assert [len(piece.split()) for piece in speakable("word " * 130)] == [LONGEST_SENTENCE_WORDS] * 2 + [10]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "nothing to say"), ("*** ...", "nothing to say"), ("a " * 20_000, "limit")],
    ids=range(3),
)
def test_text_that_cannot_be_spoken_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        speak(text)


def test_an_unknown_voice_is_refused():
    with pytest.raises(ModelError, match="no voice 'marvin'"):
        speak("Hello.", voice="marvin")


def test_a_code_is_said_more_slowly(agent, monkeypatch):
    def seconds():
        return Speech.of(agent.voice, "Call 415-555-0132.", Generation(seed=1)).audio().seconds

    dictated = seconds()
    monkeypatch.setattr("halfbeat.speech.synthesis.stream.DICTATION_PACE", 1)
    assert dictated > 1.08 * seconds()


def test_a_name_is_pronounced_as_set_and_still_written_as_it_was(agent, agent_with, call):
    pronounce = {"pronounce": {"Niamh": "Monday"}}
    (speech := agent_with(None, agent.settings.updated(pronounce)).speak("Ask Niamh.")).audio()
    assert [word.text for word in speech.words] == ["Ask", "Monday"]
    line = call(call={"greeting": "We are open on Niamh."}, **pronounce)
    assert line.until(events.ReplyEnded).text == "We are open on Niamh."
    samples = np.concatenate([each.chunk.samples for each in line.seen(events.ReplyAudio)])
    assert "Monday" in agent.transcribe(Audio(samples, agent.voice.sample_rate))
