"""The arithmetic language of `columns:`.

Python's parser gives the tree, but sees only placeholders and operators, and nothing is executed:
each node that the language has becomes a numpy call, and any other is refused.

NaN marks a row without a value. It passes through comparisons and conditions, so that
`log(x) > 0` is never silently false for a negative x.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from benchwarden.errors import UserError
from benchwarden.science.frame import Numbers
from benchwarden.words import counted, suggestion


class Function(NamedTuple):
    apply: Callable[..., Any]
    fewest: int = 1
    most: int | None = 1


def where(condition: Numbers, then: Any, otherwise: Any) -> Numbers:
    return np.where(np.isnan(condition), np.nan, np.where(condition != 0, then, otherwise))


def both(a: Numbers, b: Numbers) -> Numbers:
    return where(a, where(b, 1.0, 0.0), 0.0)


def either(a: Numbers, b: Numbers) -> Numbers:
    return where(a, 1.0, where(b, 1.0, 0.0))


def negation(a: Numbers) -> Numbers:
    return where(a, 0.0, 1.0)


def keeping_nan(operation: np.ufunc) -> Callable[[Numbers, Numbers], Numbers]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, operation(a, b))


def _log(x: Numbers, base: Numbers | None = None) -> Any:
    return np.log(x) if base is None else np.log(x) / np.log(base)


def _round(x: Numbers, digits: Numbers | float = 0.0) -> Any:
    return np.rint(x * 10.0**digits) / 10.0**digits


_OF_ONE_VALUE = (
    "abs sqrt cbrt exp expm1 log10 log2 log1p floor ceil trunc sign degrees radians "
    "sin cos tan asin acos atan sinh cosh tanh"
)
FUNCTIONS = {name: Function(getattr(np, name)) for name in _OF_ONE_VALUE.split()} | {
    "ln": Function(np.log),
    "log": Function(_log, 1, 2),
    "round": Function(_round, 1, 2),
    "pow": Function(keeping_nan(np.power), 2, 2),
    "atan2": Function(np.arctan2, 2, 2),
    "hypot": Function(lambda *values: reduce(np.hypot, values), 2, None),
    "min": Function(lambda *values: reduce(np.minimum, values), 2, None),
    "max": Function(lambda *values: reduce(np.maximum, values), 2, None),
    "clip": Function(np.clip, 3, 3),
    "where": Function(where, 3, 3),
}

MAX_LENGTH = 2000
MAX_DEPTH = 100
_ROWS_AT_ONCE = 50_000
"""Rows are evaluated in pieces, since a long formula holds hundreds of partial results."""

Lookup = Callable[[str], Numbers]
Evaluator = Callable[[Lookup], Any]

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<symbol>\*\*|//|[<>=!]=|[-+*/%^<>(),−×≤≥]|(?:and|or|not|if|else)\b(?!\.))"
    r"|(?P<name>`[^`]+`|[^\W\d]\w*(?:\.\w+)*)"
    r"|(?P<other>\S)"
)
_SPELLINGS = {"^": "**", "−": "-", "×": "*", "≤": "<=", "≥": ">="}
_FIXES = {
    "=": "Compare with ==.",
    "&": "Write 'and'.",
    "|": "Write 'or', or abs(x).",
    "!": "Write 'not'.",
    "{": "Write a parameter's name without braces.",
    "`": "Put a back quote on each side of a name.",
}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: keeping_nan(np.power),
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: negation,
    ast.And: both,
    ast.Or: either,
    ast.Lt: keeping_nan(np.less),
    ast.LtE: keeping_nan(np.less_equal),
    ast.Gt: keeping_nan(np.greater),
    ast.GtE: keeping_nan(np.greater_equal),
    ast.Eq: keeping_nan(np.equal),
    ast.NotEq: keeping_nan(np.not_equal),
}


@dataclass(frozen=True)
class Expression:
    text: str
    names: frozenset[str]
    _evaluator: Evaluator

    def evaluate(self, column: Lookup) -> Numbers:
        """A value per row, or one for all. A row without a value gets NaN or an infinity."""
        whole = cache(column)

        def piece(start: int) -> Numbers:
            values = self._evaluator(lambda name: whole(name)[start : start + _ROWS_AT_ONCE])
            return np.asarray(values, dtype=np.float64)

        with np.errstate(all="ignore"):
            first = piece(0)
            rows = max((len(whole(name)) for name in self.names), default=0)
            rest = [piece(start) for start in range(_ROWS_AT_ONCE, rows, _ROWS_AT_ONCE)]
        return np.concatenate([first, *rest]) if rest else first


def parse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        raise UserError(f"the formula has over {MAX_LENGTH:,} characters. Split it into columns.")
    if not text.strip():
        raise UserError("the formula is empty. Write one such as abs(predicted - measured).")
    compiler = _Compiler(text)
    evaluator = compiler.compile()
    return Expression(text, frozenset(compiler.names), evaluator)


class _Compiler:
    def __init__(self, text: str):
        self.names: set[str] = set()
        self._text = text
        self._tokens: dict[str, re.Match[str]] = {}

    def compile(self) -> Evaluator:
        source = " ".join(map(self._translate, _TOKEN.finditer(self._text)))
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source, mode="eval")
        except (SyntaxError, RecursionError, MemoryError):
            if source.count("(") != source.count(")"):
                raise self._error("has a bracket without its partner. Add it.") from None
            raise self._malformed() from None
        return self._evaluator(tree.body, 0)

    def _translate(self, token: re.Match[str]) -> str:
        if token.lastgroup == "symbol":
            return _SPELLINGS.get(token[0], token[0])
        if token.lastgroup == "other":
            fix = _FIXES.get(token[0], "If it is part of a name, put the name in `back quotes`.")
            raise self._error(f"cannot hold {token[0]!r}. {fix}")
        placeholder = f"_{len(self._tokens)}"
        self._tokens[placeholder] = token
        return placeholder

    def _evaluator(self, node: ast.expr, depth: int) -> Evaluator:
        if depth > MAX_DEPTH:
            raise self._error(f"is over {MAX_DEPTH} operations deep. Split it into columns.")
        if isinstance(node, ast.Name):
            return self._leaf(self._tokens[node.id])
        apply, operands = self._operation(node)
        evaluators = [self._evaluator(operand, depth + 1) for operand in operands]
        return lambda column: apply(*(evaluator(column) for evaluator in evaluators))

    def _leaf(self, token: re.Match[str]) -> Evaluator:
        if token.lastgroup == "number" or token[0] == "pi":
            constant = np.float64(math.pi if token[0] == "pi" else token[0])
            return lambda _: constant
        name = token[0].strip("`")
        self.names.add(name)
        return lambda column: column(name)

    def _operation(self, node: ast.expr) -> tuple[Callable[..., Any], Sequence[ast.expr]]:
        match node:
            case ast.BinOp(left, operator, right):
                return _OPERATORS[type(operator)], [left, right]
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)], [operand]
            case ast.BoolOp(word, operands):
                return lambda *values: reduce(_OPERATORS[type(word)], values), operands
            case ast.Compare(left, comparisons, others):
                return _chain([_OPERATORS[type(each)] for each in comparisons]), [left, *others]
            case ast.IfExp(condition, then, otherwise):
                return where, [condition, then, otherwise]
            case ast.Call(ast.Name(placeholder), arguments, []):
                return self._function(self._tokens[placeholder], len(arguments)), arguments
        raise self._malformed()

    def _function(self, token: re.Match[str], given: int) -> Callable[..., Any]:
        name = token[0]
        if token.lastgroup == "number":
            raise self._malformed()
        if name not in FUNCTIONS:
            hint = suggestion(name.rpartition(".")[2], FUNCTIONS)
            raise self._error(f"calls '{name}', which is not a function. {hint}")
        apply, fewest, most = FUNCTIONS[name]
        if not fewest <= given <= (most or given):
            wanted = fewest if most == fewest else f"{fewest} or {most or 'more'}"
            raise self._error(
                f"gives {name} {counted(given, 'value')}. It takes {wanted}, from the same row."
            )
        return apply

    def _malformed(self) -> UserError:
        return self._error(
            "is not arithmetic. Put an operator between every two values, write decimals with a "
            "point, and put a name with spaces in `back quotes`."
        )

    def _error(self, problem: str) -> UserError:
        shown = self._text if len(self._text) <= 80 else f"{self._text[:77]}..."
        return UserError(f"the formula '{shown}' {problem}")


def _chain(tests: Sequence[Callable[..., Any]]) -> Callable[..., Any]:
    """Combine the comparisons of a chain such as 0 < x < 1."""
    return lambda *values: reduce(
        both, [test(*pair) for test, pair in zip(tests, pairwise(values), strict=True)]
    )
