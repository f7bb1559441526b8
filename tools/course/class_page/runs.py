"""Reduces C++ to its runs of tokens, so that two files can be compared as sets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ..sources import without_comments

RUN = 14  # tokens
MOST_BYTES = 200_000  # twenty times the longest solution

TOKEN = re.compile(r"[^\W\d]\w*|\d[\w.']*|\S")
NO_CODE = re.compile(r"^[ \t]*#[ \t]*(?:include|pragma)\b.*|\[\[\w+\]\]|\bstd\s*::", re.MULTILINE)
# These can be added or dropped almost anywhere.
IGNORED = {"{", "}", "const", "constexpr", "inline", "static", "final", "explicit", "noexcept"}
KEYWORD = re.compile(
    r"if|else|for|while|do|switch|case|break|continue|return|throw|try|catch|class|struct|template"
    r"|namespace|using|new|delete|sizeof|void|bool|float|double|override|\w+_cast|__\w+"
    r"|(?:thread|block|grid)(?:Idx|Dim)"
)
INTEGER = re.compile(r"auto|int|long|unsigned|size_t|u?int\d+_t")


@dataclass(frozen=True)
class Runs:
    """The hash of every RUN tokens in a row, read in two ways."""

    shape: frozenset[int]  # which names, comments and layout do not change
    wording: frozenset[int]  # with the names and comments

    @classmethod
    def of(cls, *sources: bytes) -> Runs:
        texts = [source[:MOST_BYTES].decode(errors="replace") for source in sources]
        return cls(hashed(map(shape_of, texts)), hashed(map(wording_of, texts)))

    def __sub__(self, other: Runs) -> Runs:
        return Runs(self.shape - other.shape, self.wording - other.wording)


def hashed(texts: Iterable[Sequence[object]]) -> frozenset[int]:
    return frozenset(
        hash(tuple(words[start : start + RUN]))
        for words in texts
        for start in range(len(words) - RUN + 1)
    )


def wording_of(text: str) -> list[str]:
    """Without the slashes of comments, which move when a comment is wrapped again."""
    return TOKEN.findall(NO_CODE.sub("", text).replace("//", " "))


def shape_of(text: str) -> list[str | int]:
    """A name becomes the distance back to its last use, up to RUN.

    So `a = b + a` matches `x = y + x`, but not `x = y + z`.
    """
    code = NO_CODE.sub("", without_comments(text))
    tokens = (token for token in TOKEN.findall(code) if token not in IGNORED)
    words: list[str | int] = []
    last_use: dict[str, int] = {}
    for index, token in enumerate(tokens):
        is_member = words[-1:] == ["."] or words[-2:] == ["-", ">"]
        name = f".{token}" if is_member else token  # `rows` can be renamed without `x.rows`
        words.append(fixed_word(token) or min(RUN, index - last_use.get(name, -RUN)))
        last_use[name] = index
    return words


@lru_cache(maxsize=10_000)
def fixed_word(token: str) -> str | None:
    """None for a name, which a copier could change."""
    if token[0].isdigit():
        return "0"
    if INTEGER.fullmatch(token):
        return "int"
    return None if token.isidentifier() and not KEYWORD.fullmatch(token) else token
