"""The machine that a measurement was made on."""

import platform

from halfbeat.runtime import scheduler


def machine() -> str:
    name, present = scheduler.processor().get("model name", platform.processor()), scheduler.processor_flags()
    flags = [flag for flag in ("avx512f", "avx512_vnni", "avx512_bf16") if flag in present]
    return ", ".join([name, f"{scheduler.thread_count()} threads", *flags])
