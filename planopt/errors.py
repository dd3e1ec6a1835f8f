"""The errors that planopt reports to its users. Each message names the cause."""

import re

_PLANNING_ERRORS = (
    *("Error during planning", "Schema error", "SQL error", "type_coercion"),
    "This feature is not implemented",
)
# The kinds of error that running can give, by words from DataFusion's messages.
_KINDS = {
    r"divi\w+ by zero": "a division by zero",
    r"cast error|cannot cast|can't cast|error parsing|parser error": "a failed cast",
    r"overflow|too large|out of range": "an overflow",
    r"resources exhausted": "too little memory",
    r"more than one row": "a scalar subquery with several rows",
    r"regular expression|regex parse": "a bad regular expression",
    r"object store|parquet error|csv error|json error|io error": "a file that cannot be read",
    r"pyerr|python": "an error in a Python function",
    r"internal error|panic": "a fault in DataFusion",
}
_PATH = re.compile(r"""\b\w+://[^\s'"]+|(?<![\w)\]])(?:[\w.~-]*/[\w.=~-]+){2,}""")


def without_paths(message: str) -> str:
    return _PATH.sub("[path]", message)


class PlanoptError(Exception):
    """Something the user can fix. Front ends print the message, without a traceback."""

    @property
    def public(self) -> str:
        """The message for a model or a client: it quotes no row."""
        return str(self)


class InputError(PlanoptError):
    """A query, file, table or option that cannot be used."""


class InvalidPlan(PlanoptError):
    """A plan document or patch that breaks a rule of the format."""


class Unsupported(PlanoptError):
    """A valid query that planopt leaves alone."""


class RewriteFault(PlanoptError):
    """A library rewrite broke, which is planopt's own fault and not a failed guard."""


class RunFailed(PlanoptError):
    """DataFusion raised an error, or the worker process died."""

    @property
    def public(self) -> str:
        """An error from running, unlike one from planning, can quote a row."""
        text = str(self)
        if text.startswith(_PLANNING_ERRORS):
            return without_paths(text)
        found = [
            (m.start(), kind)
            for words, kind in _KINDS.items()
            if (m := re.search(words, text, re.IGNORECASE))
        ]
        return "it failed while running" + (f": {min(found)[1]}" if found else "")


class RunStopped(RunFailed):
    """planopt ended the run itself."""

    @property
    def public(self) -> str:
        return str(self)


class RunTimedOut(RunStopped):
    """The worker was killed at its time limit."""


class ModelFault(PlanoptError):
    """A round with the model came to nothing. The session goes on."""


class NoMoreRounds(ModelFault):
    """Another round on this query would end the same way, as at the cost limit."""


class ModelUnavailable(PlanoptError):
    """The key or the model was rejected, so no later call would work."""


class StoreError(PlanoptError):
    """The store cannot be read or written."""
