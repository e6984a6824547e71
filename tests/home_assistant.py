"""Tools in the shapes that Home Assistant's Assist API gives a chat model."""

TEXT, COUNT = {"type": "string"}, {"type": "integer", "minimum": 0}
PERCENT = COUNT | {"maximum": 100}
PLACE = {"name": TEXT, "area": TEXT, "floor": TEXT}
CLASSES = {"type": "array", "items": TEXT | {"enum": ["blind", "curtain", "garage", "outlet", "tv"]}}
DEVICE = PLACE | {"domain": {"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, "device_class": CLASSES}
LENGTH = dict.fromkeys(("hours", "minutes", "seconds"), COUNT)


def function(name, description, properties, required=(), one_of=()):
    parameters = {"type": "object", "properties": properties, "required": [*required]}
    parameters |= {"anyOf": [{"required": [each]} for each in one_of]} if one_of else {}
    return {"name": name, "description": description, "parameters": parameters}


FUNCTIONS = [
    function("HassTurnOn", "Turns on/opens/presses a device or entity.", DEVICE),
    function("HassTurnOff", "Turns off/closes a device or entity.", DEVICE),
    function(
        "HassLightSet",
        "Sets the brightness percentage or color of a light",
        PLACE | {"color": TEXT, "temperature": COUNT, "brightness": PERCENT},
    ),
    function("HassStartTimer", "Starts a new timer", LENGTH | {"name": TEXT}, one_of=LENGTH),
    function("HassCancelAllTimers", "Cancels all timers", {"area": TEXT}),
    function(
        "HassListAddItem", "Add item to a todo list", {"item": TEXT, "name": TEXT}, required=("item", "name")
    ),
    function(
        "HassSetVolume",
        "Sets the volume percentage of a media player",
        PLACE | {"volume_level": PERCENT},
        required=["volume_level"],
    ),
    function(
        "HassClimateSetTemperature",
        "Sets the target temperature of a climate device or entity",
        {"temperature": {"type": "number"}} | PLACE,
        required=["temperature"],
    ),
]
