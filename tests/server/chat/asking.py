"""What the chat tests send."""

from halfbeat.server.admission import Admission

HELLO = [{"role": "user", "content": "Hello"}]
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
    "required": ["city"],
}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY, "strict": True}}
CLOCK = {"type": "function", "function": {"name": "clock"}}
TREE = {"type": "object", "properties": {"left": {"$ref": "#"}}, "required": ["left"]}
TREE_FORMAT = {"type": "json_schema", "json_schema": {"name": "tree", "schema": TREE}}


ROOMY = Admission({"requests": 256, "local_requests": 256})


def chat(client, model="far", messages=HELLO, **fields):
    return client.chat.completions.create(
        model=model, messages=messages, extra_body=fields, stream=fields.get("stream", False)
    )
