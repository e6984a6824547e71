"""A model's tokenizer, set up so that a user's text is never read as a control token."""

from pathlib import Path

from tokenizers import Tokenizer

from halfbeat.errors import ModelError


class Tokens:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.tokenizer = Tokenizer.from_file(str(file))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.tokenizer.encode_special_tokens = True

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def id_of(self, token: str) -> int:
        if (number := self.tokenizer.token_to_id(token)) is None:
            raise ModelError(f"{self._file} has no {token} token. Choose one of the default model's family.")
        return int(number)
