"""Calls the Messages API. Each call is recorded first, so that none is ever paid for twice."""

from __future__ import annotations

import json
import os
import re
import time
from functools import cached_property
from typing import Any

import anthropic
import httpx2

from planopt.errors import ModelUnavailable, NoMoreRounds
from planopt.memory.journal import spent
from planopt.memory.pages import count_tokens
from planopt.propose.model.options import KEY_VARIABLES, ModelOptions
from planopt.propose.model.recorded import RECORDED, client_for
from planopt.store import Store
from planopt.store.records import Call, QueryRecord

_LEAST_OUTPUT_TOKENS = 1_000
_REJECTED = {
    401: "the API key was rejected",
    402: "the account has no credit",
    403: "the API key may not use this model",
    404: "there is no such model",
}
# These come as 400 or 429, and only their words tell them from a bad request or a rate limit.
_REJECTED_IN_WORDS = {
    "credit balance is too low|billing_error": _REJECTED[402],
    "API usage limits|spend_limit_reached": "the account has reached its spend limit",
    "organization_on_hold|organization has been disabled": "the account is disabled",
}
_STATUS_FAULTS = {408: "timed out", 429: "rate limited", 529: "overloaded"}
_STOP_FAULTS = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "pause_turn": "truncated",
    "refusal": "refused",
    "schema_enforcement_failed": "malformed reply",
}


class Messages:
    def __init__(self, options: ModelOptions, store: Store, session: str) -> None:
        self._options = options
        self._store = store
        self._session = session
        self._replayed = None if options.reply_folder else options.replay

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        return anthropic.Anthropic(base_url=self._options.base_url, timeout=self._options.timeout)

    def recorded_key(self, key: str) -> str:
        """The query's key in the calls recorded so far. An upgrade can have changed it since."""
        own = self._store.get(QueryRecord, key=key)
        same = self._store.find(QueryRecord, sql=own.sql) if own else []
        keys = (key, *(record.key for record in same))
        sessions = Call.session.in_([self._session, self._replayed])
        return next((k for k in keys if self._store.count(Call, sessions, key=f"{k}/1")), key)

    def recorded(self, key: str) -> Call | None:
        """The call with this key from before a resume, or from the session being replayed."""
        call = self._store.get(Call, session=self._replayed or self._session, key=key)
        if self._replayed and not (call and call.request):
            raise NoMoreRounds(f"session {self._replayed} has no further reply to replay")
        return call

    def send(self, key: str, body: dict[str, Any], tier: str, base: Any, query: str) -> Call:
        """`base` is kept with the request: it says which plan the reply's patches are for."""
        options, folder = self._options, self._options.reply_folder
        client = client_for(folder, query, key.partition("/")[2]) if folder else self._client
        reading = options.cost(written=count_tokens(json.dumps(body, ensure_ascii=False)))
        left = options.max_cost - self._spent() - reading
        affordable = left / (options.cost(output=1) or 1e-12)
        if affordable < min(_LEAST_OUTPUT_TOKENS, body["max_tokens"]):
            raise NoMoreRounds(f"the cost limit of ${options.max_cost:g} is reached")
        body = body | {"max_tokens": int(min(body["max_tokens"], affordable))}
        call = Call(
            session=self._session,
            key=key,
            model=RECORDED if folder else options.model,
            tier=tier,
            request={"body": body, "base": base},
            cost=reading + options.cost(output=body["max_tokens"]),
        )
        self._store.add(call)
        try:
            self._receive(client, call, body)
        except anthropic.APIStatusError as error:
            status = error.status_code
            # An error event inside a stream arrives with status 200, after tokens were spent.
            call.cost *= status == 200
            rejection = _rejection(error)
            call.outcome = rejection or _STATUS_FAULTS.get(status) or _fault(error)
            if rejection:
                raise ModelUnavailable(f"{call.outcome} ({options.model})") from None
        except (anthropic.APITimeoutError, httpx2.TimeoutException, TimeoutError):
            call.outcome = "timed out"
        except (anthropic.APIConnectionError, httpx2.HTTPError) as error:
            call.cost *= not isinstance(error.__cause__, httpx2.ConnectError)
            call.outcome = "connection failed"
        except (anthropic.AnthropicError, AssertionError, LookupError, RuntimeError, ValueError):
            call.outcome = "malformed reply"  # The SDK's own checks on a broken stream.
        finally:
            self.save(call)
        return call

    def save(self, call: Call) -> None:
        if call.session == self._session:
            self._store.put(call)

    def _receive(self, client: anthropic.Anthropic, call: Call, body: dict[str, Any]) -> None:
        deadline = time.monotonic() + self._options.timeout
        with client.messages.stream(**body) as stream:
            for _ in stream:
                if time.monotonic() > deadline:
                    raise TimeoutError
            message = stream.get_final_message()
        call.reply = "".join(block.text for block in message.content if block.type == "text")
        if message.stop_reason is None:
            call.outcome = "truncated"
            return
        usage = message.usage
        written, cached = usage.cache_creation_input_tokens or 0, usage.cache_read_input_tokens or 0
        call.input_tokens, call.cached_tokens = usage.input_tokens + written, cached
        call.output_tokens = usage.output_tokens
        call.cost = self._options.cost(usage.input_tokens, written, cached, usage.output_tokens)
        call.outcome = _STOP_FAULTS.get(message.stop_reason, "ok")

    def _spent(self) -> float:
        own = [] if self._options.shared_limit else [Call.session == self._session]
        return spent(self._store, *own)


def _rejection(error: anthropic.APIStatusError) -> str | None:
    """Why no later call would work either."""
    said = (why for words, why in _REJECTED_IN_WORDS.items() if re.search(words, error.message))
    return next(said, _REJECTED.get(error.status_code))


def _fault(error: anthropic.APIStatusError) -> str:
    text = " ".join(error.message.split())
    for secret in filter(None, map(os.environ.get, KEY_VARIABLES)):
        text = text.replace(secret, "[key]")
    return "overloaded" if "overloaded" in text else f"API error {error.status_code}: {text[:200]}"
