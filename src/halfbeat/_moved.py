"""Keeps the import paths of commit 16f847d working, for the modules and classes that have moved since."""

import importlib
import importlib.util
from importlib.machinery import ModuleSpec
from types import ModuleType

# Where each module's contents are now. A package that has only moved takes its modules along.
_MODULES = {
    "agent.answers": "answers.answerer",
    "agent.brief": "dialogue.options",
    "agent.conversation": "call.conversation",
    "agent.playout": "transports.playout",
    "agent.timeline": "runtime.timeline",
    "agent.tools": "tools.tool",
    "backends": "models",
    "backends.catalog": "models.catalog tools.backend",
    "backends.planner": "models.planner.backend",
    "backends.worker": "models.worker.backend tools.backend",
    "bench": "lab.bench",
    "bench.measures": "lab.bench.measures evaluate.machine",
    "compute": "runtime.scheduler",
    "config": "settings",
    "knowledge": "documents",
    "knowledge.documents": "documents.files",
    "knowledge.passages": "values.text",
    "reports": "evaluate.reports",
    "scoring": "routing.scoring",
    "shortcuts": "agent.shortcuts server.run",
    "speech.stream": "speech.synthesis.stream",
    "speech.voice": "speech.synthesis.voice",
    "speech.whisper": "speech.hearing.whisper",
    "training": "lab.training",
    "weights_file": "runtime.weights_file",
}
_OLD_NAMES = {"SessionOptions": "Brief", "ModelReply": "Reply"}
_OLD_NAMES |= {"ToolCatalog": "Catalog", "ToolWorker": "Worker"}


class MovedModules:
    """A finder and loader for `sys.meta_path`. It comes last there, so it hides no real module."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        moved = [old for old in _MODULES if f"{name}.".startswith(f"halfbeat.{old}.")]
        if not moved:
            return None
        old = max(moved, key=len)
        homes = [name.replace(old, new, 1) for new in _MODULES[old].split()]
        if not importlib.util.find_spec(homes[0]):
            return None
        return ModuleSpec(name, self, loader_state=homes, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        for home in module.__spec__.loader_state:
            for name, value in vars(importlib.import_module(home)).items():
                if not (name.startswith("__") or isinstance(value, ModuleType)):
                    vars(module).update({name: value, _OLD_NAMES.get(name, name): value})
