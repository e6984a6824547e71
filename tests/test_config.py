import json

import pytest

from halfbeat import SettingError
from halfbeat.config import Settings, load_settings

PAYLOAD = {
    "model": "mercury-voice-v1-realtime",
    "generation_params": {
        "denoising_steps": 6,
        "guidance_scale": 1.8,
        "sample_rate": 44100,
        "streaming_chunk_size_ms": 40,
    },
    "latency_optimization": {"enable_speculative_denoising": True, "target_ttfa_ms": 200},
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_voice_payload_is_a_config_file(tmp_path, encoding):
    (file := tmp_path / "voice.json").write_text(json.dumps(PAYLOAD), encoding=encoding)
    settings = load_settings(file)
    assert settings.generation_params.sample_rate == 44100
    assert settings.latency_optimization.target_ttfa_ms == 200


def test_the_working_folders_toml_file_is_read(tmp_path, monkeypatch):
    (tmp_path / "halfbeat.toml").write_text("version = 1\n[generation_params]\ndenoising_steps = 4\n")
    monkeypatch.chdir(tmp_path)
    assert load_settings().generation_params.denoising_steps == 4


def test_an_update_keeps_what_it_leaves_out_and_null_restores_the_default():
    settings = (
        Settings()
        .updated(PAYLOAD)
        .updated({"generation_params": {"sample_rate": None, "denoising_steps": 2}})
    )
    assert (settings.generation_params.sample_rate, settings.generation_params.denoising_steps) == (None, 2)
    assert settings.latency_optimization.target_ttfa_ms == 200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '{"generation_params": {"steps": 4}}',
            "Unknown setting generation_params.steps. Use one of: denoising_steps",
        ),
        ('{"colour": 1}', "Unknown setting colour"),
        ('{"generation_params": {"denoising_steps": 33}}', "denoising_steps cannot be 33.*32"),
        ('{"generation_params": {"guidance_scale": NaN}}', "guidance_scale cannot be nan"),
        ('{"version": 2}', "version cannot be 2"),
        ('{"model": ', "Cannot read .* JSON or TOML"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (file := tmp_path / "bad.json").write_text(text)
    with pytest.raises(SettingError, match=message):
        load_settings(file)
