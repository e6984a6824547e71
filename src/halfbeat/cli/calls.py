import json
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from halfbeat.cli.options import AsJson, Config
from halfbeat.errors import InputError, SettingError


def calls(
    call: Annotated[str | None, Argument(help="A call's id: show its turns.", show_default=False)] = None,
    unanswered: Annotated[
        bool, Option("--unanswered", help="Show the questions that went unanswered, most asked first.")
    ] = False,
    messages: Annotated[bool, Option("--messages", help="Show the messages that callers left.")] = False,
    search: Annotated[str, Option(help="Only calls in which all these words were spoken.")] = "",
    caller: Annotated[str, Option(help="Only calls from this number.")] = "",
    limit: Annotated[int, Option(min=1, max=10_000, help="The most to show.")] = 100,
    delete: Annotated[
        bool, Option("--delete", help="Delete the call, or every call of --caller, for good.")
    ] = False,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the logged calls, newest first, or delete some."""
    from halfbeat.call_log.log import CallLog
    from halfbeat.call_log.queries import CallFilter
    from halfbeat.cli import calls_display as display
    from halfbeat.settings import load_settings

    if sum(map(bool, (call, unanswered, messages, search or caller))) > 1:
        raise SettingError(
            "Give only one of a call's id, --unanswered, --messages, and --search or --caller."
        )
    if delete and (search or not (call or caller)):
        raise SettingError("--delete needs a call's id or --caller, and takes no --search.")
    log = CallLog(settings := load_settings(config))
    zone = settings.now().tzinfo
    if call and not (shown := log.call(call)):
        raise InputError(f"No call has the id {call!r:.80}. `halfbeat calls` lists them.")
    if delete:
        shown = {"deleted": log.delete_call(call) if call else log.delete_caller(caller)}
        lines = [f"Calls deleted: {shown['deleted']}"]
    elif call and shown:
        lines = display.call_lines(shown, zone)
    elif unanswered:
        lines = display.unanswered_lines(shown := log.unanswered(limit))
    elif messages:
        lines = display.message_lines(shown := log.messages(limit=limit), zone)
    else:
        shown = log.calls(wanted := CallFilter(search, caller), limit)
        if as_json:
            shown["data"] = [*islice(log.whole_calls(wanted), limit)]
        lines = display.list_lines(shown, zone)
    print(json.dumps(shown) if as_json else "\n".join(map(display.printable, lines)))
