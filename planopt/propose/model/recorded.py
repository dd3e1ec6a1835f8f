"""Serves a folder of replies as the Messages API would, so that the SDK can read them offline."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anthropic
import httpx2

from planopt.engine.sql_text import read_text

RECORDED = "recorded reply"


def client_for(folder: Path, query: str, round_: str) -> anthropic.Anthropic:
    """The reply is the file QUERY.ROUND.json. Without it, there are no candidates."""
    file = folder / f"{query}.{round_.replace('/', '.')}.json"
    text = read_text(file) if file.is_file() else '{"candidates": []}'
    stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in _events(text))
    headers = {"content-type": "text/event-stream"}
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, text=stream))
    return anthropic.Anthropic(api_key=RECORDED, http_client=httpx2.Client(transport=transport))


def _events(text: str) -> Iterator[dict[str, Any]]:
    usage = {"input_tokens": 0, "output_tokens": 0}
    message = {"id": RECORDED, "type": "message", "role": "assistant", "model": RECORDED}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}
