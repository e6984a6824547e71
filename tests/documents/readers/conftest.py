import pytest

from halfbeat.documents.formats import read_document
from halfbeat.documents.outline import Heading, ItemList, Paragraph, row_text, table_parts


def _item(item):
    return item.text + (f" ({' / '.join(map(_item, item.children))})" if item.children else "")


def _lines(block):
    if isinstance(block, Heading):
        return [f"# {block.text}"]
    if isinstance(block, Paragraph):
        return block.lines
    if isinstance(block, ItemList):
        return [("1. " if block.ordered else "- ") + " / ".join(map(_item, block.items))]
    captions, names, rows = table_parts(block)
    return [*(f"[{caption}]" for caption in captions), *(row_text(names, row) for row in rows)]


@pytest.fixture
def seen(tmp_path):
    """Reads text, bytes or an Office library's document into lines, followed by what was skipped."""

    def seen(name, source):
        file = tmp_path / name
        if hasattr(source, "save"):
            source.save(file)
        else:
            file.write_bytes(source.encode() if isinstance(source, str) else source)
        contents = read_document(file, file.read_bytes())
        return [line for block in contents.blocks for line in _lines(block)] + contents.skipped

    return seen
