import json
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treadle import _native
from treadle._errors import InvalidArgument

Source = str | os.PathLike[str]
Chat = Sequence[Mapping[str, str]]


def token_list(tokens: Iterable[int]) -> list[int]:
    return [operator.index(token) for token in tokens]


class Tokenizer:
    """A Hugging Face model's tokenizer and chat template, from a folder or from the Hub as `OWNER/NAME`."""

    def __init__(self, source: Source | _native.Tokenizer) -> None:
        self._handle = source if isinstance(source, _native.Tokenizer) else _native.Tokenizer.load(os.fsencode(source))

    def __len__(self) -> int:
        return self._handle.size()

    @property
    def has_chat_template(self) -> bool:
        return self._handle.has_chat_template()

    def encode(self, text: str, add_special_tokens: bool = True) -> list[int]:
        return self._handle.encode(text.encode(errors="surrogatepass"), add_special_tokens)

    def decode(self, tokens: Iterable[int], skip_special_tokens: bool = True) -> str:
        return self._handle.decode(token_list(tokens), skip_special_tokens)

    def bytes_of(self, token: int) -> bytes:
        """What a token adds to a text, which may be part of a character."""
        return self._handle.bytes_of(token)

    def render_chat(self, messages: Chat, add_generation_prompt: bool = True, **variables: Any) -> str:
        """Each message has a "role" and a "content". The variables go to the template."""
        for message in messages:
            if message.keys() != {"role", "content"} or not all(isinstance(part, str) for part in message.values()):
                raise InvalidArgument(
                    f"a message must have just a role and a content, both strings, got {message!r:.200}"
                )
        turns = [(message["role"], message["content"]) for message in messages]
        return self._handle.render_chat(turns, add_generation_prompt, json.dumps(variables))

    def encode_chat(self, messages: Chat, add_generation_prompt: bool = True, **variables: Any) -> list[int]:
        return self.encode(self.render_chat(messages, add_generation_prompt, **variables), add_special_tokens=False)
