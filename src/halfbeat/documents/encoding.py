"""Turns the bytes of a user's file into text."""

# What English text is saved in. With every encoding allowed, a short file's "£3" is taken for "ú3".
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def decode(data: bytes) -> str:
    """Line ends become "\\n". Raises UnicodeError, with a message that goes on from the file's name."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, no_match_encoding=None
    )
    if found["encoding"] is None:
        raise UnicodeError("holds binary data, or text in an unknown encoding. Save it as UTF-8 text.")
    return data.decode(found["encoding"], "replace").replace("\r\n", "\n").replace("\r", "\n")
