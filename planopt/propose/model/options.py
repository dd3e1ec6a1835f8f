"""Which model to ask, and what it may cost."""

import os
from pathlib import Path

from pydantic import BaseModel

from planopt.defaults import DEFAULT_CONTEXT_WINDOW, DEFAULT_MAX_COST, DEFAULT_MODEL
from planopt.errors import InputError

# US dollars for a million tokens: input, output, and input read from the cache.
PRICES = {
    "claude-opus-5-5": (4.0, 20.0, 0.2),
    "claude-sonnet-5-5": (2.0, 10.0, 0.1),
    "claude-haiku-5-5": (0.5, 2.5, 0.05),  # Its price for long prompts.
    "claude-fable-5-2": (8.0, 40.0, 0.2),
    "claude-fable-5-1": (10.0, 50.0, 0.25),
    "claude-opus-5": (5.0, 25.0, 0.5),
    "claude-sonnet-5": (2.0, 10.0, 0.2),
    "claude-haiku-4-5": (1.0, 5.0, 0.1),
}
# An unknown model is assumed to be dear.
_UNKNOWN_PRICE = (15.0, 75.0, 1.5)
_CACHE_WRITE, _USUAL_CACHE_READ = 1.25, 0.1
KEY_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


class ModelOptions(BaseModel):
    """`replay` is a session, or a folder, whose recorded replies stand in for the model. With
    `shared_limit`, `max_cost` covers all the calls in the store, and not just one session's."""

    model: str = DEFAULT_MODEL
    base_url: str | None = None
    max_cost: float = DEFAULT_MAX_COST
    price: tuple[float, float] | None = None
    context_window: int = DEFAULT_CONTEXT_WINDOW
    timeout: float = 300.0
    replay: str | None = None
    shared_limit: bool = False

    @property
    def reply_folder(self) -> Path | None:
        return Path(self.replay) if self.replay and Path(self.replay).is_absolute() else None

    def check(self) -> None:
        if not self.replay and not any(map(os.environ.get, KEY_VARIABLES)):
            raise InputError("--proposer claude needs a key: set ANTHROPIC_API_KEY")
        if "@" in (self.base_url or ""):
            raise InputError("--base-url is stored, so it may not hold a password")

    def cost(self, fresh: int = 0, written: int = 0, cached: int = 0, output: int = 0) -> float:
        given = self.price and (*self.price, self.price[0] * _USUAL_CACHE_READ)
        reading, writing, recalling = given or PRICES.get(self.model, _UNKNOWN_PRICE)
        read = (fresh + written * _CACHE_WRITE) * reading + cached * recalling
        return (read + output * writing) / 1e6
