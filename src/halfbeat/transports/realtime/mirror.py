"""The conversation's items as the client has been told of them: their order, and what each holds."""

from halfbeat.dialogue import state
from halfbeat.transports.realtime.items import CallItem, Item
from halfbeat.transports.realtime.outgoing import EventError

# More than history keeps, so that whatever can still shape a reply can be named.
MOST_ITEMS, MOST_CHARACTERS = 2 * state.MOST_ITEMS, 5 * state.MOST_CHARACTERS


class ItemList:
    """The oldest items drop out unannounced: a client that was told would only send them again."""

    def __init__(self) -> None:
        self._items: dict[str, Item] = {}
        self._order: list[str] = []
        self._sizes: dict[str, int] = {}

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._items

    def get(self, item_id: str) -> Item | None:
        return self._items.get(item_id)

    def require(self, item_id: str, code: str, param: str = "item_id") -> Item:
        if item_id not in self._items:
            raise EventError(code, f"The conversation has no item {item_id!r}. Check the id.", param)
        return self._items[item_id]

    def has_call(self, call_id: str) -> bool:
        return any(isinstance(item, CallItem) and item.call_id == call_id for item in self._items.values())

    def before(self, item_id: str) -> str | None:
        at = self._order.index(item_id)
        return self._order[at - 1] if at else None

    def add(self, item: Item, after: str | None = None) -> None:
        """At the end, unless `after` is an item's id or `state.FRONT`."""
        if not after:
            self._order.append(item.id)
        elif after == state.FRONT:
            self._order.insert(0, item.id)
        else:
            self._order.insert(self._order.index(after) + 1, item.id)
        self._items[item.id] = item
        self.measure(item)

    def measure(self, item: Item) -> None:
        """Make room for an item that is new or has grown."""
        if self._items.get(item.id) is not item:
            return
        self._sizes[item.id] = len(item.model_dump_json())
        while len(self._order) > MOST_ITEMS or sum(self._sizes.values()) > MOST_CHARACTERS:
            if not (oldest := next((each for each in self._order if each != item.id), None)):
                break
            self.delete(oldest)

    def delete(self, item_id: str) -> None:
        self._order.remove(item_id)
        del self._items[item_id], self._sizes[item_id]
