"""The command line and input of a stood-in client."""

from __future__ import annotations

import os
import select
from typing import NamedTuple

from .wire import LARGEST_UPLOAD

# An input that stays open and silent this long is taken to have ended.
INPUT_PATIENCE_S = 2


class Command(NamedTuple):
    name: str
    words: list[str]
    has_input: bool

    def option(self, *names: str) -> str:
        """The value of the first of these options, or ""."""
        for word, following in zip(self.words, [*self.words[1:], ""]):
            name, equals, value = word.partition("=")
            if name in names:
                return value if equals else following
        return ""

    def operands(self, valued: str = "") -> list[str]:
        """The words that are no options. VALUED has the letters of those that take a value."""
        def takes_value(word: str) -> bool:
            return word[:1] == "-" and word[1:].isalpha() and word[-1] in valued

        return [word for before, word in zip(["", *self.words], self.words)
                if (word == "-" or not word.startswith("-")) and not takes_value(before)]

    def has_flag(self, letter: str) -> bool:
        return any(word[:1] == "-" and word[1:].isalpha() and letter in word for word in self.words)

    def read_input(self) -> bytes:
        content = bytearray()
        while (self.has_input and len(content) < LARGEST_UPLOAD
               and select.select([0], [], [], INPUT_PATIENCE_S)[0]):
            piece = os.read(0, 1 << 16)
            if not piece:
                break
            content += piece
        return bytes(content)
