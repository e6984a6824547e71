import subprocess
import sys

import halfbeat


def modules_after(code):
    script = f"import sys; {code}; print(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_importing_loads_no_model_library():
    assert not {"torch", "onnxruntime", "numpy"} & modules_after("import halfbeat, halfbeat.cli.main")


def test_onnx_runtime_finds_its_telemetry_off(monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    check = "import os, halfbeat; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    assert "onnxruntime" not in modules_after(check)


def test_answering_and_speaking_need_no_torch():
    used = modules_after(
        "import halfbeat; list(halfbeat.speak(halfbeat.ask('How much is a day pass?').reply))"
    )
    assert "onnxruntime" in used
    assert not {"torch", "transformers"} & used


def test_a_call_on_prepared_models_does_not_import_onnx():
    call = "import halfbeat; (agent := halfbeat.Agent()).warm(); agent.converse(print).close()"
    assert "onnx" not in modules_after(call)


def test_piper_in_the_same_process_leaves_the_phonemes_alone():
    modules_after(
        "from halfbeat.lab.bench.stock_piper import StockPiper;"
        "from halfbeat.speech.synthesis.phonemes import phonemize;"
        "before = phonemize('Yes', 'en'); StockPiper('en_US-ljspeech-medium', 1).audio('Yes');"
        "assert phonemize('Yes', 'en') == before"
    )


def test_the_library_calls_work_together(tmp_path):
    halfbeat.speak("How much is a day pass?", seed=1).audio().save(file := tmp_path / "question.flac")
    answer = halfbeat.ask(halfbeat.transcribe(file))
    assert isinstance(answer, halfbeat.Answer)
    assert (answer.answer, answer.sources[0].file) == ("$28", "membership-plans.md")
