"""Whether the tools of MCP servers can be called by the worker, and whether any of them fails a request.

    python benchmarks/tool_schemas.py FOLDER

FOLDER has a JSON file for each server, with its answer to `tools/list`. A tool can be called if the worker
has room for its slots, and sample values for the required ones make arguments that its own schema accepts.
Each server's tools are also sent to the chat route together, with a request for the first of them.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastapi.testclient import TestClient
from jsonschema import ValidationError, validate

from halfbeat.errors import SkeletonError
from halfbeat.models.worker.canvas import Vocabulary, in_words
from halfbeat.models.worker.filling import slot_groups
from halfbeat.runtime import hub
from halfbeat.server.admission import Admission
from halfbeat.server.app import guarded_app
from halfbeat.server.chat_routes import chat_routes
from halfbeat.server.shared_state import SharedState
from halfbeat.settings import MODERNBERT, Settings
from halfbeat.skeleton.slots import Slot
from halfbeat.skeleton.tools import Tool
from halfbeat.skeleton.values import conform_all, read_value
from halfbeat.tools.backend import ToolCatalog

SAMPLES = (
    *("main", "3", "yes", "3 March 2026 at 7pm", "https://example.org", "ana@example.org"),
    "123e4567-e89b-12d3-a456-426614174000",
)


def sample(slot: Slot) -> Any:
    if slot.options:
        return slot.options[0].value
    if slot.fields:
        return samples(slot.fields)
    if slot.item:
        return [sample(slot.item)] * max(slot.count.least, 1) if slot.kind == "list" else {}
    return next((value for text in SAMPLES if (value := read_value(slot, text)) is not None), None)


def samples(slots: Sequence[Slot]) -> dict[str, Any]:
    return {slot.name: sample(slot) for slot in slots if slot.required or slot.needed_unless}


def obstacle(tool: Tool, vocabulary: Vocabulary) -> str:
    try:
        slot_groups(vocabulary, slots := tool.skeleton.slots)
        validate(json.loads(tool.skeleton.render(conform_all(slots, samples(slots)))), tool.parameters)
    except (SkeletonError, ValidationError) as error:
        return str(error).partition("\n")[0]
    return ""


def main(folder: Path) -> None:
    settings, vocabulary = Settings(), Vocabulary(hub.model_file(MODERNBERT, "tokenizer.json"))
    app = guarded_app(settings.server, SharedState())
    app.include_router(chat_routes(ToolCatalog(settings), Admission({"requests": 1, "local_requests": 1})))
    client = TestClient(app, "http://127.0.0.1", raise_server_exceptions=False)
    print(
        "| Server | Tools | Can be called | Optional arguments left out | Status | Reply |",
        "|---" * 6,
        sep="\n",
    )
    for file in sorted(folder.glob("*.json")):
        listed = json.loads(file.read_text("utf-8"))["tools"]
        tools = [Tool(each["name"], each.get("description", ""), each["inputSchema"]) for each in listed]
        lost = {tool.name: cause for tool in tools if (cause := obstacle(tool, vocabulary))}
        for name, cause in lost.items():
            print(f"{file.stem}, {name}: {cause}", file=sys.stderr)
        functions = [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools
        ]
        response = client.post(
            "/v1/chat/completions",
            json={
                "model": "worker",
                "messages": [{"role": "user", "content": f"Please {in_words(tools[0].name)}."}],
                "tools": [{"type": "function", "function": each} for each in functions],
            },
        )
        message = response.json()["choices"][0]["message"] if response.is_success else {}
        reply = [call["function"] for call in message.get("tool_calls") or ()] or message.get("content")
        left_out = sum(len(tool.skeleton.left_out) for tool in tools if tool.fillable)
        cells = (file.stem, len(tools), len(tools) - len(lost), left_out, response.status_code, reply)
        print("", *cells, "", sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
