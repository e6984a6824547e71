import json
import traceback

import pytest
from pydantic import ValidationError

from halfbeat import SettingError
from halfbeat.settings import Settings, load_settings
from halfbeat.transports.realtime.session import Session, SessionUpdate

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


def test_endpoints_are_read_from_toml(tmp_path):
    (file := tmp_path / "halfbeat.toml").write_text(
        '[endpoints."llama3.2:3b"]\nbase_url = " http://[::1]:11434/v1/ "\nextra_body = { top_k = 5 }\n'
        '[endpoints.mercury]\nbase_url = "https://api.inceptionlabs.ai/v1"\napi_key_env = "MY_KEY"\n'
    )
    llama, mercury = load_settings(file).endpoints.values()
    assert (llama.base_url, llama.extra_body) == ("http://[::1]:11434/v1", {"top_k": 5})
    assert (llama.speaks_mercury, mercury.speaks_mercury) == (False, True)


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("Auto", {}, "Auto is the name of a built-in model"),
        ("planner", {}, "planner is the name of a built-in model"),
        ("a,b", {}, "cannot be a name"),
        ("m", {"base_url": "127.0.0.1:8080/v1"}, "endpoints.m.base_url is wrong: give an address like"),
        ("m", {"base_url": "http:///v1"}, "give an address like"),
        ("m", {"base_url": "http://127.0.0.1:99999/v1"}, "out of range"),
        ("m", {"base_url": "http://127.0.0.1/v1/chat/completions"}, "end it before /chat/completions"),
        ("m", {"base_url": "http://me:SECRET@127.0.0.1/v1"}, "cannot hold a password"),
        ("m", {"base_url": "http://127.0.0.1/v1?key=SECRET"}, "cannot hold a password or a query"),
        ("m", {"api_key_env": "sk-SECRET"}, "not the key"),
        (
            "m",
            {"api_key": "SECRET"},
            "Unknown setting endpoints.m.api_key. Use one of: base_url.*api_key_env",
        ),
        ("m", {"price": {"input": 1, "output": 1, "in": 1}}, "endpoints.m.price.in. Use one of: input"),
        ("m", {"price": {"input": 1}}, "endpoints.m.price.output is missing"),
        ("m", {"dialect": "claude"}, "'openai' or 'mercury'"),
    ],
)
def test_a_bad_endpoint_is_explained_without_showing_a_key(name, fields, message):
    with pytest.raises(SettingError, match=message) as caught:
        Settings().updated({"endpoints": {name: {"base_url": "http://127.0.0.1/v1", **fields}}})
    assert "SECRET" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("section", ["endpoints", "routing", "models"])
def test_a_realtime_session_cannot_change_where_requests_go(section):
    settings = Settings().updated({"endpoints": {"m": {"base_url": "http://127.0.0.1/v1"}}})
    with pytest.raises(ValidationError, match=section):
        SessionUpdate.model_validate({section: {}})
    session = Session.of(settings).updated(SessionUpdate.model_validate(PAYLOAD))
    assert getattr(session.settings, section) == getattr(settings, section)


def test_files_are_named_from_the_config_s_folder_or_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (file := tmp_path / "a.toml").write_text('routing.profile = "out/p.json"\nmodels.adapter = "~/w"\n')
    settings = load_settings(file)
    assert settings.routing.profile == tmp_path / "out/p.json"
    assert settings.models.adapter == tmp_path / "home/w"
