"""Names for columns and CTEs that say what they hold."""

import re
from collections.abc import Mapping

from planopt.plan.expr import Call, Cast, Column, Expr, Literal, Measure, columns_of
from planopt.plan.functions import RANKS
from planopt.plan.nodes import Aggregate, Computing, Join, Node, Scan, Sort, Union, Unnest, Window
from planopt.plan.plan import Namer, Plan
from planopt.plan.printer import PLAIN_NAME

_VAGUE = ("value", "element", "call", "key", "matched_key")
_LONGEST = 40


def column_names(plan: Plan) -> dict[str, str]:
    """No two are the same: DataFusion mixes up the key filters of columns with one name."""
    aliases = {name: value for name, value in plan.output if PLAIN_NAME.fullmatch(name)}
    names = {v.name: name for name, v in aliases.items() if isinstance(v, Column)}
    unique = Namer(name for name, _ in plan.output)
    scans = [node for node in plan.nodes if isinstance(node, Scan)]
    for scan in sorted(scans, key=lambda scan: scan.suffix):
        for name in sorted((plan.needed[scan] | columns_of(scan.where)) - names.keys()):
            stored = scan.stored_name(name)
            taken = stored in names.values() or stored in dict(plan.output)
            names[name] = unique(f"{scan.table.path[-1]}_{stored}" if taken else stored)
    for node in plan.nodes:
        for name, hint in _hints(node, names).items():
            taken = hint in names.values() or hint in dict(plan.output)
            hint = f"{_subject(node)}_{hint}" if taken else hint
            names[name] = names.get(name) or unique(hint if len(hint) <= _LONGEST else name)
    return names


def cte_name(node: Node, names: Mapping[str, str]) -> str:
    subject = _subject(node)
    match node:
        case Aggregate():
            keys = "_".join(dict.fromkeys(_gist(names[key]) for key in node.by[:2]))
            if not node.measures:
                return f"distinct_{keys}"
            return f"{subject}_by_{keys}" if keys else f"{subject}_totals"
        case Window():
            ranks = any(call.name in RANKS for _, call in node.measures)
            return f"{'ranked' if ranks else 'running'}_{subject}"
        case Sort():
            return f"top_{subject}"
        case Unnest():
            return f"unnested_{subject}"
        case Union() | Join():
            subjects = [*dict.fromkeys(map(_subject, node.inputs))][:2]
            joined = (
                "_and_".join(subjects) if isinstance(node, Union) else "_with_".join(subjects[::-1])
            )
            return (
                joined
                if subjects[1:]
                else f"{'all' if isinstance(node, Union) else 'paired'}_{subject}"
            )
        case Scan():
            return f"chosen_{subject}" if node.where else f"{subject}_rows"
    return cte_name(node.inputs[0], names) if node.inputs else "one_row"


def _subject(node: Node) -> str:
    """The table whose rows stream through it."""
    if isinstance(node, Scan):
        return _word(node.table.path[-1])
    if isinstance(node, Join):
        return _subject(node.build if node.type.startswith(("left", "not")) else node.probe)
    return _subject(node.inputs[0]) if node.inputs else "listed"


def _hints(node: Node, names: Mapping[str, str]) -> dict[str, str]:
    if isinstance(node, Aggregate | Window):
        return {name: _of_call(call, node, names) for name, call in node.measures}
    values = node.values if isinstance(node, Computing) else ()
    if isinstance(node, Union):
        values = tuple(
            (name, max(each, key=lambda v: len(v.columns))) for name, each in node.values
        )
    hints = {}
    for name, value in values:
        stem = _stem(name)
        if isinstance(node, Union) and stem in names.values():
            hints[name] = f"any_{stem}"
        elif stem in _VAGUE and value.columns:
            hints[name] = _of_value(value, names) + "_item" * isinstance(node, Unnest)
        else:
            hints[name] = stem
    return hints


def _of_call(call: Measure, node: Node, names: Mapping[str, str]) -> str:
    if not (columns := columns_of(call.args)):
        return f"{_subject(node)}_{'rank' if call.name in RANKS else _word(call.name)}"
    kind = "distinct" if call.distinct else _word(call.name).removesuffix("_value")
    column = _word(names.get(min(columns), ""))
    if column.startswith((kind, "count")):  # It puts partial results together.
        return f"{'total' if kind == 'sum' else 'overall'}_{column}"
    return f"{kind}_{column}"


def _of_value(value: Expr, names: Mapping[str, str]) -> str:
    column = _word(names.get(min(value.columns), "value"))
    for part in value.walk():
        if isinstance(part, Call):
            units = (arg.sql for arg in part.args if isinstance(arg, Literal))
            return (
                f"{column}_{next((_word(u) for u in units if u[1:-1].isalpha()), _word(part.name))}"
            )
    is_day = isinstance(value, Cast) and value.type == "Date32"
    return f"{column}_day" if is_day else column


def _stem(name: str) -> str:
    return re.sub(r"(_\d+)+$", "", name) or name


def _gist(column: str) -> str:
    """Its last word, or two if that says little."""
    words = _stem(_word(column)).removesuffix("_id").split("_")
    return "_".join(words[-2:] if len(words[-1]) < 3 else words[-1:])


def _word(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") or "value"
