"""What planopt knows about each of DataFusion's functions. One that is not listed is unsafe."""

from dataclasses import dataclass
from enum import Enum, auto

# In place of a result type: that of the first argument, exactly or but for a decimal's digits.
SAME, SIMILAR = "same", "similar"
# The clock's functions, and the name by which a plan calls each. One run reads them once.
CLOCK = {
    **dict.fromkeys(("now", "current_timestamp"), "now"),
    **dict.fromkeys(("current_date", "today"), "current_date"),
    "current_time": "current_time",
}
# A bound parameter is a call without arguments, to a name that starts with this.
PARAMETER = "$"
RANKS = frozenset({"row_number", "rank", "dense_rank"})
# Without ORDER BY, these aggregates depend on the order in which rows arrive.
ORDER_DEPENDENT = frozenset({"array_agg", "string_agg", "first_value", "last_value", "nth_value"})


class Fails(Enum):
    NEVER = auto()
    ON_INTEGERS = auto()
    EXCEPT_ON_FLOATS = auto()
    ON_DECIMALS = auto()
    # Never, if each argument but the first is a constant that is not negative.
    ON_ODD_BOUNDS = auto()
    PERHAPS = auto()


class Varies(Enum):
    """What besides its arguments decides a call's value."""

    NEVER = auto()
    BY_ROUNDING = auto()  # The order in which floats are added.
    AROUND_NAN = auto()  # A grouped min or max forgets the floats before a NaN.
    BY_TIES = auto()
    BY_ORDER = auto()  # As a sketch does.
    BY_CALL = auto()
    BY_PLACE = auto()  # The file or row that is being read.
    UNKNOWN = auto()


@dataclass(frozen=True)
class Function:
    """`result` is a type of the right family, which is enough to judge safety by."""

    result: str | None = None
    fails: Fails = Fails.PERHAPS
    varies: Varies = Varies.NEVER
    ignores_duplicates: bool = False
    # Its result type depends on the value of an integer, which must then be written plainly.
    reads_literal: bool = False


_UNKNOWN = Function(varies=Varies.UNKNOWN)
_NEVER = Fails.NEVER
_TABLE = {
    "coalesce nullif greatest least nvl ifnull": Function(SAME, _NEVER),
    "abs": Function(SAME, Fails.ON_INTEGERS),
    "round trunc": Function(SIMILAR, Fails.EXCEPT_ON_FLOATS, reads_literal=True),
    "floor ceil": Function(SIMILAR, Fails.EXCEPT_ON_FLOATS),
    "sqrt cbrt exp ln log log2 log10 power pow signum sin cos tan asin acos atan atan2 sinh cosh"
    " tanh degrees radians nanvl": Function("Float64"),
    "lower upper initcap concat concat_ws btrim trim ltrim rtrim reverse replace translate left"
    " right md5 to_hex": Function("Utf8", _NEVER),
    "substr substring": Function("Utf8", Fails.ON_ODD_BOUNDS),
    "split_part substr_index substring_index lpad rpad repeat chr overlay regexp_replace to_char"
    " encode array_to_string": Function("Utf8"),
    "sha224 sha256 sha384 sha512 digest decode": Function("Binary"),
    "length char_length character_length octet_length bit_length ascii strpos instr position"
    " levenshtein find_in_set date_part datepart": Function("Int64", _NEVER),
    "regexp_count regexp_instr to_unixtime gcd lcm array_length cardinality": Function("Int64"),
    "starts_with ends_with contains isnan iszero": Function("Boolean", _NEVER),
    "regexp_like array_has array_has_all array_has_any": Function("Boolean"),
    "to_date make_date": Function("Date32"),
    "date_trunc datetrunc date_bin from_unixtime to_local_time to_timestamp to_timestamp_seconds"
    " to_timestamp_millis to_timestamp_micros to_timestamp_nanos": Function("Timestamp"),
    "get_field array_element make_array named_struct struct": Function(None, _NEVER),
    "now": Function("Timestamp", _NEVER),
    "current_date": Function("Date32", _NEVER),
    "current_time": Function("Time64(ns)", _NEVER),
    "random rand": Function("Float64", _NEVER, Varies.BY_CALL),
    "uuid": Function("Utf8", _NEVER, Varies.BY_CALL),
    "input_file_name file_row_index": Function(varies=Varies.BY_PLACE),
    "count approx_distinct rank dense_rank": Function("Int64", _NEVER),
    "grouping": Function("Int32", _NEVER, ignores_duplicates=True),
    "bool_and bool_or": Function("Boolean", _NEVER, ignores_duplicates=True),
    "min max": Function(SIMILAR, _NEVER, Varies.AROUND_NAN, ignores_duplicates=True),
    "bit_and bit_or bit_xor median percentile_cont quantile_cont": Function(SIMILAR, _NEVER),
    "percent_rank cume_dist": Function("Float64", _NEVER),
    "sum": Function(SIMILAR, _NEVER, Varies.BY_ROUNDING),
    "avg mean": Function(SIMILAR, Fails.ON_DECIMALS, Varies.BY_ROUNDING),
    "stddev stddev_pop stddev_samp var var_pop var_samp corr covar covar_pop covar_samp regr_slope"
    " regr_intercept regr_r2": Function("Float64", _NEVER, Varies.BY_ROUNDING),
    "row_number ntile": Function("Int64", _NEVER, Varies.BY_TIES),
    "first_value last_value nth_value lag lead any_value": Function(
        SIMILAR, _NEVER, Varies.BY_TIES
    ),
    "string_agg": Function("Utf8", _NEVER, Varies.BY_TIES),
    "array_agg": Function(None, _NEVER, Varies.BY_TIES),
    "approx_median approx_percentile_cont approx_percentile_cont_with_weight": Function(
        SIMILAR, varies=Varies.BY_ORDER
    ),
}
FUNCTIONS = {name: function for names, function in _TABLE.items() for name in names.split()}
BY_CHANCE = frozenset(n for n, known in FUNCTIONS.items() if known.varies is Varies.BY_CALL)


def function(name: str) -> Function:
    return Function(None, _NEVER) if name.startswith(PARAMETER) else FUNCTIONS.get(name, _UNKNOWN)


def is_bound(name: str) -> bool:
    """Whether each run gives it one value: the clock, or a parameter."""
    return name in CLOCK or name.startswith(PARAMETER)
