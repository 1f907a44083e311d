"""Typed expression trees, and how to grow random ones over some columns."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from random import Random

from columns import DATES, INTEGERS, NUMBERS, TYPES, quote
from functions import ALL_AGGREGATES, SCALARS_BY_TYPE, WORDS, Function

# Spells a constant, given its type and its text: as a literal or as a parameter.
Speller = Callable[[str, str | None], str]


def spell_literal(type: str, text: str | None) -> str:
    return TYPES[type].typed("NULL" if text is None else quote(text))


@dataclass(frozen=True)
class Node:
    type: str  # empty for a piece of syntax
    template: str  # with {} for each child
    children: tuple["Node", ...] = ()
    mark: str = ""  # as in functions.py

    def sql(self, spell: Speller = spell_literal) -> str:
        if not self.children:
            return self.template
        return self.template.format(*(child.sql(spell) for child in self.children))

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def simpler(self) -> Iterator["Node"]:
        """Trees of the same type, and as exact, with one operation less."""
        yield from (child for child in self.children if self.type and child.type == self.type and self.mark in "!")
        yield from self.with_simpler_child()

    def with_simpler_child(self) -> Iterator["Node"]:
        for n, child in enumerate(self.children):
            for simpler in child.simpler():
                yield replace(self, children=(*self.children[:n], simpler, *self.children[n + 1 :]))


@dataclass(frozen=True)
class Constant(Node):
    text: str | None = None

    def sql(self, spell: Speller = spell_literal) -> str:
        return spell(self.type, self.text)


@dataclass(frozen=True)
class Reference(Node):
    """A column, with some of the values that it holds."""

    samples: tuple[str, ...] = ()
    tame: bool = False


def word(text: str) -> Node:
    return Node("", text)


def listed(nodes: list[Node]) -> Node:
    return Node("", ", ".join(["{}"] * len(nodes)), tuple(nodes))


def can_hold(type: str, text: str) -> bool:
    if type in INTEGERS:
        return bool(re.fullmatch(r"-?\d+", text)) and -INTEGERS[type] <= int(text) < INTEGERS[type]
    if type in NUMBERS:
        return float(text) == 0 or 1e-37 < abs(float(text)) < 1e38 or text[-1] in "Ny"
    return not re.match(r"\d{6}", text)


class Expressions:
    """Makes expressions over these columns; with can_fail, also ones that raise errors on some values."""

    def __init__(self, rng: Random, columns: list[Reference], can_fail: bool) -> None:
        self.rng, self.columns, self.can_fail = rng, columns, can_fail
        self.available = {column.type for column in columns} | {"bool"}
        self.available |= {f"tame{column.type[-1]}" for column in columns if column.tame}

    def column(self) -> Reference:
        return self.rng.choice(self.columns)

    def constant(self, type: str, near: Node | None = None) -> Constant:
        """Mostly a value that the expression `near` reads, so that comparisons with it are sometimes true."""
        sources = [node for node in (near.walk() if near else self.columns) if isinstance(node, Reference)]
        samples = [source.samples for source in sources if source.type == type and source.samples]
        if self.rng.random() < 0.02:
            return Constant(type, "")
        pool = self.rng.choice(samples) if samples and self.rng.random() < 0.7 else TYPES[type].specials
        return Constant(type, "", text=self.rng.choice(pool))

    def comparand(self, operand: Node) -> Constant:
        """A constant to compare with, at times of a related type."""
        constant = self.constant(operand.type, operand)
        family = NUMBERS if operand.type in NUMBERS else DATES if operand.type in DATES else []
        if family and self.rng.random() < 0.3:
            other = self.constant(self.rng.choice(family))
            if operand.type == "numeric" and other.type.startswith("float") and operand.children:
                return constant  # the implicit cast could overflow
            borrow = constant.text and can_hold(other.type, constant.text) and self.rng.random() < 0.7
            return replace(other, text=constant.text) if borrow else other
        return constant

    def usable(self, function: Function) -> bool:
        return self.can_fail or function.mark != "!"

    def reads_columns(self, function: Function) -> bool:
        return all(argument in self.available or argument[0] in "#=" for argument in function.arguments)

    def call(self, function: Function, depth: int) -> Node:
        children = tuple(self.argument(argument, depth) for argument in function.arguments)
        return Node(function.type, function.template, children, function.mark)

    def argument(self, kind: str, depth: int) -> Node:
        if kind[0] == "#":
            return word(self.rng.choice(WORDS[kind[1:]]))
        if kind[0] == "=":
            return self.constant(kind[1:])
        if kind.startswith("tame"):
            return self.rng.choice([c for c in self.columns if c.tame and c.type[-1] == kind[-1]])
        return self.of_type(kind, depth)

    def of_type(self, type: str, depth: int) -> Node:
        columns = [column for column in self.columns if column.type == type]
        if type == "bool" and self.rng.random() < (0.4 if columns or depth > 0 else 1):
            return self.test(depth - 1)
        if depth > 0 and self.rng.random() < (0.7 if columns else 1):
            for _ in range(8):
                function = self.rng.choice(SCALARS_BY_TYPE[type])
                if self.usable(function) and self.reads_columns(function):
                    return self.call(function, depth - 1)
        return self.rng.choice(columns) if columns and self.rng.random() < 0.9 else self.constant(type)

    def any(self, depth: int) -> Node:
        """An expression that reads at least one column."""
        while depth > 0:
            type = (
                self.column().type if self.rng.random() < 0.7 else self.rng.choice(NUMBERS + DATES + ["text", "bool"])
            )
            node = self.of_type(type, depth)
            if any(isinstance(part, Reference) for part in node.walk()):
                return node
        return self.column()

    def depth(self) -> int:
        return self.rng.choice([0, 0, 0, 1, 1, 1, 2, 3])

    def test(self, depth: int) -> Node:
        """A comparison with constants: what pruning and filters on encoded data work on."""
        rng, operand = self.rng, self.any(depth)
        kind = rng.choices(["compare", "between", "in", "array", "null", "like"], [10, 3, 3, 1, 2, 3])[0]
        compare, maybe_not = rng.choice(WORDS["compare"]), rng.choice(["", "", "NOT "])
        if kind == "like" and operand.type in ("text", "english", "bpchar"):
            return self.like(operand)
        if kind == "between":
            bounds = self.comparand(operand), self.comparand(operand)
            return Node(
                "bool",
                f"({{}} {maybe_not}BETWEEN {rng.choice(['', 'SYMMETRIC ', 'SYMMETRIC '])}{{}} AND {{}})",
                (operand, *bounds),
            )
        if kind == "in":
            values: list[Node] = [self.constant(operand.type, operand) for _ in range(rng.choice([2, 3, 5, 12, 40]))]
            return Node("bool", f"({{}} {maybe_not}IN ({{}}))", (operand, listed(values)))
        if kind == "array" and operand.type != "array":
            first = self.comparand(operand)
            values = [first, self.constant(first.type, operand)]
            del values[rng.randint(0, 2) :]
            array = f"ARRAY[{{}}]::{TYPES[first.type].cast}[]"
            return Node("bool", f"({{}} {compare} {rng.choice(['ANY', 'ALL'])} ({array}))", (operand, listed(values)))
        if kind == "null":
            return Node("bool", f"({{}} IS {rng.choice(['', 'NOT '])}NULL)", (operand,))
        sides = (operand, self.comparand(operand))
        return Node("bool", f"({{}} {compare} {{}})", sides if rng.random() < 0.85 else sides[::-1])

    def like(self, operand: Node) -> Node:
        """A pattern made of pieces of a value."""
        rng, text = self.rng, self.constant(operand.type, operand).text or ""
        cuts = sorted(rng.randint(0, min(len(text), 60)) for _ in range(4))
        pieces = [text[: cuts[1]], text[cuts[0] : cuts[1]], text[cuts[2] : cuts[3]], text[cuts[3] :][-20:]]
        head, first, second, tail = (re.sub(r"([%_\\])", r"\\\1", piece) for piece in pieces)
        pattern = rng.choice(
            [f"{head}%", f"%{tail}", f"%{first}%", f"%{first}%{second}%", f"{head}_%", f"{head}%{tail}"]
        )
        pattern = pattern.swapcase() if rng.random() < 0.2 else pattern
        return Node("bool", f"({{}} {rng.choice(WORDS['like'])} {{}})", (operand, Constant("text", "", text=pattern)))

    def condition(self) -> Node:
        rng = self.rng
        if rng.random() < 0.2:
            template = rng.choice(["({} OR {})", "({} OR {})", "(NOT ({} AND {}))", "(NOT ({} OR {}))"])
            return Node("bool", template, (self.condition(), self.condition()))
        return self.test(rng.choice([0, 0, 0, 1, 2])) if rng.random() < 0.7 else self.of_type("bool", rng.randint(1, 3))

    def aggregate(self, exact: bool = False) -> Node:
        while True:
            function = self.rng.choice(ALL_AGGREGATES)
            if self.usable(function) and self.reads_columns(function) and not (exact and function.mark == "?"):
                break
        node = self.call(function, self.depth())
        if self.rng.random() < 0.15:
            return replace(
                node, template=node.template + " FILTER (WHERE {})", children=(*node.children, self.condition())
            )
        return node
