"""Write the tables of a Q&A forum, a brokerage and a subscription service as Parquet.

The data is synthetic. This script and the queries beside it are model-written.

    python make_data.py FOLDER          # FOLDER/TABLE/part-0.parquet, up to 2026-06-30
    python make_data.py FOLDER --more   # part-1.parquet, the next 42 days
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
# A table's name, the second at which each row appears (None if it never grows), and its columns.
Table = tuple[str, Array | None, dict[str, Any]]

# Times are seconds, and days are days, since the start of 2024.
EPOCH = np.datetime64("2024-01-01")
DAY = 86_400
CUTOFF_DAY = 912
END_DAY = CUTOFF_DAY + 42
CALENDAR_DAYS = 1096
NEVER = 10**6

COUNTRIES = ["US", "IN", "DE", "GB", "BR", "FR", "CA", "PL", "NL", "AU", "JP", "ES", "SE", "NG"]
FIRST_NAMES = ["Ana", "Ben", "Chen", "Dara", "Emil", "Fatima", "Goran", "Hana", "Ivo", "Zoë"]
LAST_NAMES = ["Silva", "Kim", "Novak", "Patel", "Okafor", "Müller", "Rossi", "Sato", "O'Neil"]
FIRM_STARTS = ["North", "Blue", "Iron", "Clear", "Oak", "Sun", "Red", "Silver", "High", "Stone"]
FIRM_ENDS = ["field", "wave", "bridge", "point", "gate", "line", "works", "stream", "peak"]
FIRM_KINDS = ["Inc", "Ltd", "Group", "Holdings", "Labs", "GmbH", "Partners"]
TOPICS = {
    "languages": ["python", "javascript", "java", "rust", "go", "typescript", "ruby", "kotlin"],
    "data": ["sql", "pandas", "postgres", "spark", "mysql", "numpy", "sqlite", "kafka"],
    "web": ["react", "css", "django", "node", "html", "flask", "vue", "graphql"],
    "operations": ["docker", "git", "linux", "aws", "kubernetes", "bash", "nginx", "terraform"],
}
PROSE = (
    "the you to a is this it in that with use try should value function error file version "
    "works query first instead because list index string returns null loop type thanks config "
    "install update cache example memory thread timeout import server slow docs column join "
    "deprecated duplicate workaround permission encoding upgrade"
)


def stamps(seconds: Array, null: Array | None = None) -> pa.Array:
    return pa.array(EPOCH + (seconds * 1_000_000).astype("timedelta64[us]"), mask=null)


def dates(days: Array) -> pa.Array:
    return pa.array(EPOCH + days.astype("timedelta64[D]"), mask=days >= NEVER)


def money(cents: Array, null: Array | None = None) -> pa.Array:
    whole = pa.array(cents.astype(np.int64), mask=null).cast(pa.decimal128(19, 0))
    return whole.view(pa.decimal128(19, 2)).cast(pa.decimal128(12, 2))


def ids(n: int) -> Array:
    return np.arange(1, n + 1)


def concat(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def text(numbers: Array) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def zipf(rng: Generator, choices: int, n: int, skew: float = 1.0) -> Array:
    weights = 1.0 / ids(choices) ** skew
    return rng.choice(choices, n, p=weights / weights.sum())


def pick(
    rng: Generator, values: Sequence[str], n: int, skew: float = 1.0, nulls: float = 0.0
) -> pa.Array:
    return pa.array(values).take(
        pa.array(zipf(rng, len(values), n, skew), mask=rng.random(n) < nulls)
    )


def offsets(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)


def expand(counts: Array) -> tuple[Array, Array]:
    """Return the parent of each child, and its position among its siblings."""
    parent = np.repeat(np.arange(len(counts)), counts)
    return parent, np.arange(len(parent)) - offsets(counts)[parent]


def sentences(rng: Generator, n: int, shortest: int, longest: int) -> pa.Array:
    bounds = offsets(rng.integers(shortest, longest + 1, n))
    words = pick(rng, PROSE.split(), int(bounds[-1]), 0.9)
    return pc.binary_join(pa.ListArray.from_arrays(bounds, words), " ")


def label_lists(rng: Generator, values: Sequence[str], lengths: Array) -> pa.Array:
    row, _ = expand(lengths)
    pairs = np.sort(row * len(values) + zipf(rng, len(values), len(row)))
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    bounds = offsets(np.bincount(pairs // len(values), minlength=len(lengths)))
    return pa.ListArray.from_arrays(bounds, pa.array(values).take(pairs % len(values)))


def firms(rng: Generator, n: int) -> pa.Array:
    start, end = pick(rng, FIRM_STARTS, n, 0), pick(rng, FIRM_ENDS, n, 0)
    return concat(start, end, " ", pick(rng, FIRM_KINDS, n))


def moments(rng: Generator, n: int, first_day: int = 7) -> Array:
    """Return sorted times, busier on weekdays and in the afternoon."""
    days = np.arange(first_day, END_DAY)
    weights = np.where(days % 7 < 5, 1.0, 0.55) * rng.uniform(0.8, 1.2, len(days))
    day = rng.choice(days, n, p=weights / weights.sum())
    return np.sort(day * DAY + rng.normal(14 * 3600, 4.5 * 3600, n).astype(np.int64) % DAY)


def sign_ups(rng: Generator, n: int) -> Array:
    # A launch week, so that the first months' activity does not fall on a handful of people.
    launch = np.sort(rng.integers(0, 7 * DAY, n // 10))
    return np.concatenate([launch, moments(rng, n - len(launch))])


def actors(rng: Generator, joined: Array, weights: Array, at: Array, newcomers: float) -> Array:
    """Return, for each time, someone who had joined by then: a regular or a recent arrival."""
    present = np.searchsorted(joined, at)
    total = np.cumsum(weights)
    regular = np.searchsorted(total, rng.random(len(at)) * total[present - 1])
    recent = present - 1 - rng.lognormal(6.5, 1.8, len(at)).astype(np.int64) % present
    return np.where(rng.random(len(at)) < newcomers, recent, regular)


def follow_ups(
    rng: Generator, parent_at: Array, counts: Array, typical_wait: int
) -> tuple[Array, Array]:
    """Return the parent and the time of each reaction to an earlier row, in time order."""
    parent, _ = expand(counts)
    wait = rng.lognormal(np.log(typical_wait), 1.9, len(parent)).astype(np.int64)
    at = parent_at[parent] + 30 + wait
    order = np.argsort(at, kind="stable")
    order = order[at[order] < END_DAY * DAY]
    return parent[order], at[order]


def periods(rng: Generator, first: Array, counts: Array, mean_days: int) -> tuple[Array, ...]:
    """Return the owner, first day and end day (exclusive) of back-to-back periods."""
    owner, position = expand(counts)
    length = 14 + rng.exponential(mean_days, len(owner)).astype(np.int64)
    before = np.cumsum(length) - length
    start = first[owner] + before - before[offsets(counts)[owner]]
    end = start + length
    # --more cannot close a row that is already written, so nothing changes after the cutoff.
    keep = (position == 0) | (start < CUTOFF_DAY)
    end = np.where((position == counts[owner] - 1) | (end >= CUTOFF_DAY), NEVER, end)
    return owner[keep], start[keep], end[keep]


def forum(rng: Generator) -> Iterator[Table]:
    n = 120_000
    joined = sign_ups(rng, n)
    activity = rng.lognormal(0, 1.3, n)
    members = {
        "member_id": ids(n),
        "display_name": concat(
            pick(rng, FIRST_NAMES, n, 0.3),
            " ",
            pick(rng, LAST_NAMES, n, 0.3),
            text(rng.integers(1, 999, n)),
        ),
        "country": pick(rng, COUNTRIES, n, nulls=0.15),
        "joined_at": stamps(joined),
        "reputation": 1 + (activity * rng.lognormal(4, 0.8, n)).astype(np.int32),
    }
    yield "members", joined, members

    ranked = [(names[i], topic) for i in range(8) for topic, names in TOPICS.items()]
    suffixes = ["", "-testing", "-performance", "-config", "-security"]
    tags = [tag + suffix for suffix in suffixes for tag, _ in ranked]
    yield "tags", None, {"tag": tags, "topic": [topic for _, topic in ranked] * len(suffixes)}

    n = 450_000
    asked = moments(rng, n)
    interest = rng.lognormal(-0.25, 0.7, n)
    closed = asked + rng.exponential(2 * DAY, n).astype(np.int64)
    openings = ["How do I ", "Why does ", "Error: ", "What is ", "Best way to ", "Help with "]
    questions = {
        "question_id": ids(n),
        "member_id": actors(rng, joined, activity**0.6, asked, 0.4) + 1,
        "asked_at": stamps(asked),
        "title": concat(pick(rng, openings, n), sentences(rng, n, 3, 8), "?"),
        "tags": label_lists(rng, tags, rng.integers(1, 6, n)),
        "view_count": (interest * rng.lognormal(5, 1.1, n)).astype(np.int32),
        "closed_at": stamps(closed, rng.random(n) > 0.08),
    }
    yield "questions", asked, questions

    question, answered = follow_ups(rng, asked, rng.poisson(1.7 * interest), 3 * 3600)
    n = len(question)
    first = np.zeros(n, bool)
    first[np.unique(question, return_index=True)[1]] = True
    sites = ["github.com", "docs.python.org", "en.wikipedia.org", "developer.mozilla.org"]
    link = concat(" see https://", pick(rng, sites, n, nulls=0.8), "/", text(ids(n) % 977))
    answers = {
        "answer_id": ids(n),
        "question_id": question + 1,
        "member_id": actors(rng, joined, activity, answered, 0.15) + 1,
        "answered_at": stamps(answered),
        "is_accepted": first & (rng.random(n) < 0.55),
        "body": concat(sentences(rng, n, 5, 20), link.fill_null("")),
    }
    yield "answers", answered, answers

    answer, voted = follow_ups(rng, answered, rng.poisson(rng.lognormal(0.7, 1.1, n)), DAY)
    n = len(answer)
    votes = {
        "vote_id": ids(n),
        "answer_id": answer + 1,
        "member_id": actors(rng, joined, activity, voted, 0.1) + 1,
        "voted_at": stamps(voted),
        "direction": np.where(rng.random(n) < 0.88, 1, -1).astype(np.int32),
    }
    yield "votes", voted, votes

    question, commented = follow_ups(rng, asked, rng.poisson(2.2 * interest), 2 * 3600)
    n = len(question)
    comments = {
        "comment_id": ids(n),
        "question_id": question + 1,
        # Deleted members leave their comments behind.
        "member_id": pa.array(
            actors(rng, joined, activity, commented, 0.2) + 1, mask=rng.random(n) < 0.03
        ),
        "commented_at": stamps(commented),
        "body": sentences(rng, n, 2, 10),
    }
    yield "comments", commented, comments

    n = 220_000
    awarded = moments(rng, n)
    badge = zipf(rng, 8, n, 1.2)
    names = ["Student", "Teacher", "Editor", "Critic", "Mentor", "Pundit", "Guru", "Legend"]
    badges = {
        "badge_id": ids(n),
        "member_id": actors(rng, joined, activity**0.7, awarded, 0.2) + 1,
        "badge": pa.array(names).take(badge),
        "tier": pa.array(["bronze"] * 4 + ["silver"] * 2 + ["gold"] * 2).take(badge),
        "awarded_at": stamps(awarded),
    }
    yield "badges", awarded, badges


def brokerage(rng: Generator) -> Iterator[Table]:
    day = np.arange(CALENDAR_DAYS)
    month_day = pc.strftime(dates(day), "%m-%d").to_numpy(zero_copy_only=False)
    holiday = np.isin(month_day, ["01-01", "05-01", "07-04", "12-25", "12-26"])
    trading = (day % 7 < 5) & ~holiday
    calendar = {
        "calendar_date": dates(day),
        "month_start": pc.floor_temporal(dates(day), unit="month"),
        "week_start": dates(day - day % 7),
        "day_name": pc.strftime(dates(day), "%A"),
        "is_holiday": holiday,
        "is_trading_day": trading,
    }
    yield "calendar", None, calendar
    open_days = day[trading & (day < END_DAY)]

    n = 2000
    listed = np.sort(np.where(rng.random(n) < 0.8, 0, rng.integers(1, END_DAY - 5, n)))
    home = zipf(rng, 6, n, 1.1)
    letters = rng.choice(26**4, n, replace=False)[:, None] // 26 ** np.arange(4) % 26
    instruments = {
        "instrument_id": ids(n),
        "ticker": (letters + ord("A")).astype(np.uint8).view("S4").ravel().astype(str),
        "company": firms(rng, n),
        "exchange": pa.array(["NYSE", "NASDAQ", "XETRA", "LSE", "TSX", "SIX"]).take(home),
        "currency": pa.array(["USD", "USD", "EUR", "GBP", "CAD", "CHF"]).take(home),
        "listed_on": dates(listed),
    }
    yield "instruments", listed * DAY, instruments

    owner, start, end = periods(rng, listed, rng.integers(1, 5, n), 300)
    sectors = ["Technology", "Financials", "Health", "Industrials", "Consumer", "Energy", "Mining"]
    ratings = {
        "instrument_id": owner + 1,
        "sector": pick(rng, sectors, n, 0.6).take(owner),
        "rating": pick(rng, ["hold", "buy", "sell", "strong buy"], len(owner)),
        "valid_from": dates(start),
        "valid_to": dates(end),
    }
    yield "instrument_ratings", start * DAY, ratings

    shape = (len(open_days), n)
    moves = rng.standard_t(4, shape) * rng.uniform(0.005, 0.02, n)
    moves += rng.normal(0.0003, 0.007, (len(open_days), 1))
    close = 100 + rng.lognormal(8.4, 0.8, n) * np.exp(np.cumsum(moves, axis=0))
    popularity = rng.lognormal(0, 1.3, n)
    # Halts leave holes in the price history.
    row, column = np.nonzero((open_days[:, None] >= listed) & (rng.random(shape) > 0.01))
    size = len(row)
    last = close[row, column]
    opening = last * np.exp(-moves[row, column] * rng.uniform(0.3, 1.1, size))
    volume = (popularity[column] * rng.lognormal(11, 0.6, size)).astype(np.int64)
    prices = {
        "instrument_id": column + 1,
        "price_date": dates(open_days[row]),
        "open_price": money(opening),
        "high_price": money(np.maximum(opening, last) * rng.uniform(1, 1.015, size)),
        "low_price": money(np.minimum(opening, last) * rng.uniform(0.985, 1, size)),
        "close_price": money(last),
        "volume": pa.array(volume, mask=rng.random(size) < 0.003),
    }
    yield "daily_prices", open_days[row] * DAY, prices

    def ticks(count: int) -> tuple[Array, Array, Array]:
        session = np.sort(rng.integers(0, len(open_days), count))
        clock = 34_200 + (rng.beta(0.7, 0.7, count) * 23_399).astype(np.int64)
        at = np.sort(open_days[session] * DAY + clock)
        instrument = actors(rng, listed * DAY, popularity, at, 0)
        return at, instrument, close[session, instrument] * rng.normal(1, 0.004, count)

    size = 3_000_000
    at, instrument, mid = ticks(size)
    half_spread = 1 + mid * rng.exponential(0.0004, size)
    quotes = {
        "quote_id": ids(size),
        "instrument_id": instrument + 1,
        "quoted_at": stamps(at),
        "bid": np.floor(mid - half_spread) / 100,
        "ask": np.ceil(mid + half_spread) / 100,
    }
    yield "quotes", at, quotes

    size = 1_500_000
    at, instrument, price = ticks(size)
    quantity = 1 + rng.lognormal(3.5, 1.2, size).astype(np.int64)
    trades = {
        "trade_id": ids(size),
        "client_id": rng.permutation(8000)[zipf(rng, 8000, size, 0.75)] + 1,
        "instrument_id": instrument + 1,
        "traded_at": stamps(at),
        "side": pick(rng, ["buy", "sell"], size, 0.25),
        "quantity": quantity,
        "price": money(price),
        "fee": money(99 + quantity * price * 0.0005, rng.random(size) < 0.2),
        "venue": pick(rng, ["primary", "internal", "dark pool", "auction"], size, 1.4),
    }
    yield "trades", at, trades

    rates = np.exp(np.cumsum(rng.normal(0, 0.004, (len(open_days), 4)), axis=0))
    rates *= [1.09, 1.27, 0.74, 1.16]
    published = rng.random(rates.shape) > 0.05
    published[0] = True
    row, column = np.nonzero(published)
    fx_rates = {
        "currency": pa.array(["EUR", "GBP", "CAD", "CHF"]).take(column),
        "rate_date": dates(open_days[row]),
        "usd_rate": rates[row, column].round(5),
    }
    yield "fx_rates", open_days[row] * DAY, fx_rates


def subscription_service(rng: Generator) -> Iterator[Table]:
    n = 140_000
    joined = sign_ups(rng, n)
    activity = rng.lognormal(0, 1.2, n)
    domains = ["mail.example", "Mail.example", "post.example", "uni.example", "corp.example"]
    referrer = (rng.random(n) ** 3 * np.arange(n)).astype(np.int64) + 1
    accounts = {
        "account_id": ids(n),
        "account_name": firms(rng, n),
        "email": concat(
            pick(rng, FIRST_NAMES[:-1], n, 0),
            text(rng.integers(1, 150_000, n)),
            pick(rng, ["+trial", "+work"], n, nulls=0.93).fill_null(""),
            "@",
            pick(rng, domains, n),
        ),
        "country": pick(rng, COUNTRIES, n, nulls=0.04),
        "channel": pick(rng, ["organic", "ads", "partner", "social", "event"], n, nulls=0.1),
        "signed_up_at": stamps(joined),
        "referred_by": pa.array(referrer, mask=(rng.random(n) > 0.2) | (ids(n) == 1)),
    }
    yield "accounts", joined, accounts

    plans = pa.array(["starter", "team", "business", "enterprise"])
    changes = np.array([0, 244, 517, 731])
    seat_price = np.array([[900], [1900], [3900], [7900]]) + np.outer(ids(4), [0, 100, 200, 350])
    plan_prices = {
        "plan": plans.take(np.repeat(np.arange(4), 4)),
        "seat_price": money(seat_price.ravel()),
        "valid_from": dates(np.tile(changes, 4)),
        "valid_to": dates(np.tile([*changes[1:], NEVER], 4)),
    }
    yield "plan_prices", None, plan_prices

    payer = np.flatnonzero(rng.random(n) < 0.7)
    first = joined[payer] // DAY + rng.integers(1, 30, len(payer))
    owner, start, end = periods(rng, first, rng.integers(2, 6, len(payer)), 130)
    # Dropping some periods makes cancellations, and returns after a break.
    kept = np.flatnonzero(rng.random(len(owner)) < np.where(end == NEVER, 0.5, 0.9))
    kept = kept[np.argsort(start[kept], kind="stable")]
    account, start, end = payer[owner[kept]], start[kept], end[kept]
    n = len(account)
    plan = zipf(rng, 4, n, 1.2)
    seats = 1 + (activity[account] ** 0.5 * rng.lognormal(0.8, 0.6, n)).astype(np.int32)
    subscriptions = {
        "subscription_id": ids(n),
        "account_id": account + 1,
        "plan": plans.take(plan),
        "seats": seats,
        "started_on": dates(start),
        "ended_on": dates(end),
    }
    yield "subscriptions", start * DAY, subscriptions

    billed, cycle = expand(np.maximum(0, (np.minimum(end, END_DAY) - start + 29) // 30))
    issued = start[billed] + 30 * cycle
    order = np.argsort(issued, kind="stable")
    billed, issued = billed[order], issued[order]
    n = len(billed)
    price_list = np.searchsorted(changes, issued, side="right") - 1
    amount = seat_price[plan[billed], price_list] * seats[billed]
    amount = amount * rng.choice([100, 90, 75], n, p=[0.88, 0.09, 0.03]) // 100
    invoices = {
        "invoice_id": ids(n),
        "subscription_id": billed + 1,
        "account_id": account[billed] + 1,
        "issued_on": dates(issued),
        "due_on": dates(issued + 14),
        "amount": money(amount),
    }
    yield "invoices", issued * DAY, invoices

    attempts = rng.geometric(0.8, n) * (rng.random(n) > 0.015)
    invoice, attempt = expand(attempts)
    paid = (attempt == attempts[invoice] - 1) & (rng.random(len(invoice)) > 0.03)
    at = (issued + rng.exponential(4, n).astype(np.int64))[invoice] + 3 * attempt
    at = at * DAY + rng.integers(0, DAY, len(at))
    order = np.argsort(at, kind="stable")
    invoice, paid, at = invoice[order], paid[order], at[order]
    n = len(at)
    reasons = ["insufficient funds", "card expired", "declined", "network error"]
    payments = {
        "payment_id": ids(n),
        "invoice_id": invoice + 1,
        "attempted_at": stamps(at),
        "method": pick(rng, ["card", "direct debit", "wallet", "transfer"], n, 1.5),
        "status": pc.if_else(paid, "succeeded", "failed"),
        "failure_reason": pc.if_else(paid, None, pick(rng, reasons, n)),
        "amount": money(amount[invoice]),
    }
    yield "payments", at, payments

    visited = moments(rng, 900_000)
    visitor = actors(rng, joined, activity, visited, 0.35)
    visit, step = expand(rng.geometric(0.27, len(visited)))
    at = visited[visit] + step * 120 + rng.integers(0, 120, len(visit))
    order = np.argsort(at, kind="stable")
    visit, step, at = visit[order], step[order], at[order]
    n = len(at)
    kinds = ["login", "view", "edit", "search", "create_project", "invite", "export", "checkout"]
    pages = ["/home", "/projects/board", "/projects/list", "/reports/usage", "/settings/billing"]
    pages += ["/pricing", "/settings/team", "/help/search", "/reports/export"]
    device = pa.StructArray.from_arrays(
        [
            pick(rng, ["Windows", "macOS", "iOS", "Android", "Linux"], len(visited)),
            pick(rng, ["4.2.0", "4.1.3", "4.0.1", "3.9.7"], len(visited), nulls=0.05),
        ],
        ["os", "app_version"],
    )
    events = {
        "event_id": ids(n),
        "account_id": visitor[visit] + 1,
        "occurred_at": stamps(at),
        "event_type": pa.array(kinds).take(np.where(step == 0, 0, 1 + zipf(rng, 7, n, 1.2))),
        "page": pick(rng, pages, n),
        "device": device.take(visit),
        "load_ms": pa.array(rng.lognormal(5.5, 0.8, n).round(1), mask=rng.random(n) < 0.05),
    }
    yield "app_events", at, events

    n = 200_000
    opened = moments(rng, n)
    resolved = opened + 60 + rng.lognormal(11, 1.3, n).astype(np.int64)
    known_until = np.where(opened < CUTOFF_DAY * DAY, CUTOFF_DAY, END_DAY) * DAY
    unresolved = (resolved >= known_until) | (rng.random(n) < 0.01)
    labels = ["billing", "bug", "how-to", "login", "feature", "slow", "refund", "api", "outage"]
    subjects = ["Cannot log in", "Invoice question", "Export fails", "Refund request", "Cancel"]
    code = pick(rng, [f" (ERR-{number})" for number in range(100, 160)], n, nulls=0.7)
    tickets = {
        "ticket_id": ids(n),
        "account_id": actors(rng, joined, activity**0.8, opened, 0.25) + 1,
        "opened_at": stamps(opened),
        "resolved_at": stamps(resolved, unresolved),
        "priority": pick(rng, ["normal", "low", "high", "urgent"], n, 1.3),
        "subject": concat(pick(rng, subjects, n), code.fill_null("")),
        "labels": label_lists(rng, labels, rng.integers(0, 4, n)),
        "satisfaction": pa.array(5 - zipf(rng, 5, n), mask=unresolved | (rng.random(n) < 0.55)),
    }
    yield "tickets", opened, tickets


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the tables of the everyday workload.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--more", action="store_true", help="add later rows as part-1.parquet")
    args = parser.parse_args()

    # Both runs make the whole history and keep one side of the cutoff, so the two parts agree.
    first, last = (CUTOFF_DAY, END_DAY) if args.more else (0, CUTOFF_DAY)
    for seed, business in enumerate([forum, brokerage, subscription_service]):
        for name, appears, columns in business(np.random.default_rng(seed)):
            table = pa.table(columns)
            if appears is not None:
                table = table.filter((appears >= first * DAY) & (appears < last * DAY))
            elif args.more:
                continue
            path = args.folder / name / f"part-{int(args.more)}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(table, path, row_group_size=250_000)
            print(f"{name}: {table.num_rows:,} rows")


if __name__ == "__main__":
    main()
