"""Learning from litellm's drafts how to write a request, so that it need not be asked for every row."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson

from judge_pipeline.judges.providers.exchange import Request

MOST_SHAPES = 256


class HttpRequest(NamedTuple):
    """A request as litellm would send it. It holds the key and the row's text, so it is never stored."""

    url: str
    headers: dict[str, str]
    body: bytes


class Shaped(NamedTuple):
    """A request, split into the text that ends its prompt and all the rest."""

    shape: bytes
    text: str

    @classmethod
    def of(cls, request: Request, parameters: dict[str, Any]) -> "Shaped | None":
        """None for a request with images, and for one with a blank text, which litellm may rewrite."""
        if request.images:
            return None
        messages = request.messages
        last = messages[-1]
        text = last.pop("content") if isinstance(last["content"], str) else last["content"][-1].pop("text")
        return cls(orjson.dumps([messages, parameters]), text) if text.strip() else None


class Template(NamedTuple):
    """A draft with a gap for the text."""

    url: str
    headers: dict[str, str]
    before: bytes
    after: bytes
    spell: Callable[[str], bytes]

    @classmethod
    def of(cls, draft: HttpRequest, text: str) -> "Template | None":
        """None unless the draft holds the text once, and unchanged."""
        spell = _escaped if _escaped(json.loads(draft.body)) == draft.body else orjson.dumps
        pieces = draft.body.split(spell(text))
        return cls(draft.url, draft.headers, pieces[0], pieces[1], spell) if len(pieces) == 2 else None

    def fill(self, text: str) -> HttpRequest:
        return HttpRequest(self.url, self.headers, self.before + self.spell(text) + self.after)


class Templates:
    """A shape's template is used once two drafts with different texts have given the same one. Anything that changes
    from one request to the next, such as a signature or a request's id, keeps that from happening.
    """

    def __init__(self) -> None:
        self._proven: dict[bytes, Template] = {}
        self._seen_once: dict[bytes, tuple[Template, int]] = {}

    def fill(self, shaped: Shaped) -> HttpRequest | None:
        template = self._proven.get(shaped.shape)
        return template.fill(shaped.text) if template else None

    def learn(self, shaped: Shaped, draft: HttpRequest) -> None:
        if not (template := Template.of(draft, shaped.text)):
            return
        if len(self._seen_once) >= MOST_SHAPES:
            self._seen_once.clear()
            self._proven.clear()
        earlier, earlier_text = self._seen_once.get(shaped.shape, (None, 0))
        if earlier == template and earlier_text != hash(shaped.text):
            self._proven[shaped.shape] = template
        self._seen_once[shaped.shape] = template, hash(shaped.text)


def _escaped(value: Any) -> bytes:
    """JSON as litellm's own clients write it. OpenAI's SDK writes it as orjson does."""
    return json.dumps(value).encode()
