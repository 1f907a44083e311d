"""Random jsonb documents, arrays and records, and the expressions that look into them."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from columns import quote

KEYS = ["a", "b", "c", "id", "0", "1", "-1", "", "é", "long key"]
WORDS = ["", "a", "b", "id", "red", "green", "re", "é", "7", "true", "1.0", "null", "[]", "x" * 40]
SCALARS: dict[str, Callable[[Random], str]] = {
    "small": lambda rng: str(rng.randint(-3, 12)),
    "integer": lambda rng: str(rng.randint(-40000, 100000)),
    "edge": lambda rng: str(rng.choice([2**15, -(2**15), 2**31, -(2**31), 2**53 + 1, 2**63 - 1, -(2**63), 7])),
    "money": lambda rng: f"{rng.randint(-300, 3000) / 100:.2f}",
    "spelled": lambda rng: rng.choice(["1", "1.0", "1.00", "0.5", "-0.5", "2.5", "7", "0.000", "0.1", "16777217"]),
    "double": lambda rng: repr(rng.random() * 100),
    "huge": lambda rng: rng.choice(["1e30", "1e-30", "7", "1e400", "12345678901234567890.5"]),
    "word": lambda rng: json.dumps(rng.choice(WORDS)),
    "digits": lambda rng: f'"{rng.randint(0, 12)}"',
    "unique": lambda rng: f'"u{rng.getrandbits(40):x}"',
    "boolean": lambda rng: rng.choice(["true", "false"]),
    "null": lambda rng: "null",
}
CASTS = ["int2", "int4", "int8", "numeric", "numeric(6,2)", "numeric(3,1)", "float4", "float8", "boolean"]
ELEMENTS = {
    "text": WORDS,
    "varchar": WORDS,
    "int4": ["-1", "0", "1", "2", "3", "7", "100000", "2147483647"],
    "float4": ["0", "-0", "1.5", "0.1", "NaN", "Infinity"],
    "numeric": ["1", "1.0", "1.00", "2.5", "-7", "0"],
    "date": ["2026-01-01", "2026-01-02", "infinity"],
}
RECORD = "CREATE TYPE pair AS (n int4, gone int4, w text, l int4[], j jsonb); ALTER TYPE pair DROP ATTRIBUTE gone"
LONG_SHARE = 0.0003  # of arrays, which span several vectors
RELATIONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]

Step = str | int
STRAY_STEPS: list[Step] = [*KEYS, "k7", 0, -1]


@dataclass
class Shape:
    """What the values at one path are like."""

    kinds: list[str]
    weights: list[float]
    members: dict[str, tuple[float, "Shape"]] = field(default_factory=dict)
    element: "Shape | None" = None
    longest: int = 3
    has_ids: bool = False

    @staticmethod
    def draw(rng: Random, depth: int = 0) -> "Shape":
        kinds = [*SCALARS, "small", "word", *["object", "array"] * max(0, 6 - 2 * depth)]
        chosen = rng.choices(kinds, k=rng.choice([1, 1, 1, 2, 4]))
        chosen[0] = "object" if depth == 0 and rng.random() < 0.9 else chosen[0]
        shape = Shape(chosen, [1.0] + [rng.choice([0.001, 0.3]) for _ in chosen[1:]])
        if "object" in chosen:
            for key in rng.sample(KEYS, 8 if depth == 0 else rng.randint(1, 3)):
                shape.members[key] = (rng.choice([1, 1, 0.7, 0.1, 0.002]), Shape.draw(rng, depth + 1))
            shape.has_ids = rng.random() < 0.15
        if "array" in chosen:
            shape.element, shape.longest = Shape.draw(rng, depth + 1), rng.choice([1, 3, 3, 6 if depth == 1 else 2])
        return shape

    def value(self, rng: Random) -> str:
        kind = rng.choices(self.kinds, self.weights)[0]
        if kind == "array" and self.element:
            return f"[{','.join(self.element.value(rng) for _ in range(rng.randint(0, self.longest)))}]"
        if kind != "object":
            return SCALARS[kind](rng)
        pairs = [f'"{key}":{shape.value(rng)}' for key, (share, shape) in self.members.items() if rng.random() < share]
        return "{" + ",".join(pairs + [f'"k{rng.randrange(900)}":{{"a":1}}'] * self.has_ids) + "}"

    def drift(self, rng: Random) -> None:
        """Change the mix of types, so that tablets differ."""
        self.weights[1:] = [rng.choice([0, 0.001, 0.3]) for _ in self.kinds[1:]]
        for _, shape in self.members.values():
            shape.drift(rng)

    def walk(self, rng: Random, stop: Callable[["Shape"], bool]) -> tuple[list[Step], "Shape"]:
        """Mostly a path that exists."""
        steps: list[Step] = []
        shape = self
        while not stop(shape) or rng.random() < 0.15:
            if rng.random() < 0.04:
                steps.append(rng.choice(STRAY_STEPS))
            elif shape.members and (not shape.element or rng.random() < 0.5):
                key = rng.choice(list(shape.members))
                steps.append(key)
                shape = shape.members[key][1]
            elif shape.element:
                steps.append(rng.choice([0, 0, 1, -1, -2, 5]))
                shape = shape.element
            else:
                break
        return steps, shape


def array_value(rng: Random, type: str, oddness: float) -> str:
    def elements(count: int) -> str:
        return (
            "{" + ",".join("NULL" if rng.random() < oddness else f'"{rng.choice(values)}"' for _ in range(count)) + "}"
        )

    values = ELEMENTS[type]
    if rng.random() < oddness / 10:
        return rng.choice([f"{{{elements(2)},{elements(2)}}}", f"[0:2]={elements(3)}"])
    return elements(2500 if rng.random() < LONG_SHARE else rng.choice([0, 1, 2, 2, 3, 5]))


class Expressions:
    """Each notes the operators that it uses, and keeps its constants apart so that they can be parameters."""

    def __init__(self, rng: Random, shape: Shape, element_type: str, prepared: bool) -> None:
        self.rng, self.shape, self.element_type, self.prepared = rng, shape, element_type, prepared
        self.operators: set[str] = set()
        self.parameters: list[str] = []
        self.nfallible = 0

    def constant(self, text: str | int, type: str) -> str:
        literal = "NULL" if self.rng.random() < 0.01 else quote(str(text))
        if not self.prepared:
            return f"{literal}::{type}"
        self.parameters.append(literal)
        return f"${len(self.parameters)}::{type}"

    def use(self, *operators: str) -> str:
        operator = self.rng.choice(operators)
        self.operators.add(operator)
        return operator

    def texts(self, texts: list[Step]) -> str:
        return self.constant("{" + ",".join(f'"{text}"' for text in texts) + "}", "text[]")

    def step(self, step: Step) -> str:
        return self.constant(step, "int4" if isinstance(step, int) else "text")

    def follow(self, base: str, steps: list[Step], as_text: bool = False) -> str:
        if not steps and not as_text:
            return base
        cut = self.rng.randint(0, max(len(steps) - 1, 0))
        if steps and self.rng.random() < 0.6:
            return f"({self.follow(base, steps[:-1])} {self.use('->>' if as_text else '->')} {self.step(steps[-1])})"
        if as_text or self.rng.random() < 0.5:
            return (
                f"({self.follow(base, steps[:cut])} {self.use('#>>' if as_text else '#>')} {self.texts(steps[cut:])})"
            )
        self.use("jsonb subscript")
        return f"(({self.follow(base, steps[:cut])}){''.join(f'[{self.step(step)}]' for step in steps[cut:])})"

    def path(self, base: str, shape: Shape, *kinds: str, as_text: bool = False) -> tuple[str, Shape]:
        steps, end = shape.walk(self.rng, lambda shape: shape.kinds[0] in kinds)
        return self.follow(base, steps, as_text), end

    def scalar(self, shape: Shape) -> str:
        return SCALARS[self.rng.choice([kind for kind in shape.kinds if kind in SCALARS] or list(SCALARS))](self.rng)

    def json_value(self, base: str, shape: Shape) -> tuple[str, str]:
        """An expression, and a constant to compare it with."""
        form = self.rng.choice(["value", "text", "text", "parsed", "parsed", "cast", "length"])
        if form == "length":
            self.nfallible += 1
            path = self.path(base, shape, "array")[0]
            return f"{self.use('jsonb_array_length')}({path})", self.constant(self.rng.randint(0, 3), "int4")
        path, end = self.path(base, shape, *SCALARS, as_text=form in ("text", "parsed"))
        sample = self.scalar(end) if self.rng.random() < 0.8 else end.value(self.rng)
        if form in ("value", "text"):
            return path, self.constant(sample.strip('"'), "text") if form == "text" else self.constant(sample, "jsonb")
        self.nfallible += 1
        type = "boolean" if end.kinds[0] == "boolean" else self.rng.choice(CASTS)
        self.use("cast of text" if form == "parsed" else "cast of jsonb")
        if type == "boolean":
            return f"{path}::boolean", self.constant(self.rng.choice(["t", "f"]), type)
        number = sample if sample.lstrip("-")[0].isdigit() and len(sample) < 19 and "e" not in sample else "7"
        other = "int8" if "int" in type else "float8" if "float" in type else "numeric"
        return f"{path}::{type}", self.constant(number.split(".")[0] if other == "int8" else number, other)

    def element(self, type: str) -> str:
        return self.constant(self.rng.choice(ELEMENTS[type]), type)

    def array(self) -> tuple[str, str]:
        return self.rng.choice([("list", self.element_type)] * 3 + [("(r).l", "int4")])

    def sql_value(self) -> tuple[str, str]:
        array, type = self.array()
        form = self.use("array subscript", "cardinality", "array_length", "field")
        if form == "field":
            record = self.rng.choice(["r", f"rs[{self.step(self.rng.randint(0, 2))}]"])
            name, type = self.rng.choice([("n", "int4"), ("w", "text")])
            return f"({record}).{name}", self.element(type)
        if form == "array subscript":
            return f"({array})[{self.step(self.rng.randint(0, 3))}]", self.element(type)
        return f"{form}({array}{', 1' * (form == 'array_length')})", self.element("int4")

    def value(self) -> tuple[str, str]:
        if self.rng.random() < 0.25:
            return self.sql_value()
        return self.json_value("(r).j" if self.rng.random() < 0.05 else "doc", self.shape)

    def comparison(self, value: str, constant: str) -> str:
        relation = self.rng.choice(RELATIONS)
        forms = [f"{value} {relation} {constant}"] * 5 + [f"{constant} {relation} {value}"]
        forms += [f"{value} IS NULL AND {constant} IS NOT NULL", f"{value} IS NOT NULL AND {constant} IS NOT NULL"]
        forms += [f"{value} = ANY (ARRAY[{constant}, NULL])", f"{value} <> ALL (ARRAY[{constant}])"]
        if constant.endswith("::text"):
            forms += [f"{value} LIKE (left({constant}, 1) || '%')", f"{value} IN ({constant}, '7', 'red', 'true')"]
        if constant.endswith("::boolean"):
            forms += [f"{value} AND {constant} IS NOT NULL"] * 4
        return self.rng.choice(forms)

    def template(self, shape: Shape) -> str:
        kind = self.rng.choice(shape.kinds)
        count = self.rng.choice([0, 1, 1, 1, 2])
        if kind == "array" and shape.element:
            return f"[{','.join(self.template(shape.element) for _ in range(count))}]"
        if kind == "object":
            keys = self.rng.sample(list(shape.members), min(count, len(shape.members)))
            pairs = [f'"{key}":{self.template(shape.members[key][1])}' for key in keys]
            return "{" + ",".join(['"k7":{}'] if shape.has_ids and self.rng.random() < 0.3 else pairs) + "}"
        return self.scalar(shape)

    def jsonpath(self, origin: str, shape: Shape) -> tuple[str, Shape]:
        steps, end = shape.walk(self.rng, lambda shape: self.rng.random() < 0.2)
        path = origin + "".join(
            f'."{step}"' if isinstance(step, str) else self.rng.choice(["[*]", "[*]", "", f"[{step}]"])
            for step in steps
        )
        return path + (f" ? ({self.predicate('@', end)})" if self.rng.random() < 0.25 else ""), end

    def predicate(self, origin: str, shape: Shape) -> str:
        choice = self.rng.random()
        if choice < 0.2:
            return f"({self.predicate(origin, shape)} {self.rng.choice(['&&', '||'])} {self.predicate(origin, shape)})"
        if choice < 0.3:
            return f"!({self.predicate(origin, shape)})"
        path, end = self.jsonpath(origin, shape)
        relation = self.rng.choice(["==", "==", "!=", "<", "<=", ">", ">="])
        literal = self.scalar(end if self.rng.random() < 0.8 else shape)
        forms = [f"{path} {relation} {literal}"] * 5 + [f"{literal} {relation} {path}", f"exists({path})"]
        return self.rng.choice([*forms, f'{path} starts with "re"', f'{path}.type() == "number"'])

    def json_question(self, base: str, shape: Shape) -> str:
        subject, end = self.path(base, shape, "object", "array")
        keys: list[Step] = [self.rng.choice([*end.members, *WORDS[:5], "k7"]) for _ in range(self.rng.randint(0, 3))]
        operator = self.use("?", "?|", "?&", "jsonb @>", "jsonb @>", "@?", "@@", "@@")
        mode = "strict " * (self.rng.random() < 0.05)
        if operator == "?":
            return f"{subject} ? {self.step(keys[0] if keys else 'a')}"
        if operator in ("?|", "?&"):
            return f"{subject} {operator} {self.texts(keys)}"
        if operator in ("@?", "@@"):
            path = self.jsonpath("$", end)[0] if operator == "@?" else self.predicate("$", end)
            return f"{subject} {operator} {self.constant(mode + path, 'jsonpath')}"
        template = self.constant(
            self.template(end.element if end.element and self.rng.random() < 0.2 else end), "jsonb"
        )
        return self.rng.choice([f"{subject} @> {template}", f"{template} <@ {subject}"])

    def array_question(self) -> str:
        array, type = self.array()
        operator = self.use("= ANY", "<> ALL", "&&", "array @>", "array <@")
        if operator in ("= ANY", "<> ALL"):
            return f"{self.element(type)} {operator} ({array})"
        sides = [array, self.constant(array_value(self.rng, type, 0.05), type + "[]")]
        return f" {operator[-2:]} ".join(self.rng.sample(sides, 2))

    def condition(self) -> str:
        choice = self.rng.random()
        if choice < 0.15:
            return f"({self.condition()} {self.rng.choice(['AND', 'OR'])} {self.condition()})"
        if choice < 0.25:
            return self.rng.choice(["(NOT {})", "({} IS FALSE)", "({} IS NOT TRUE)"]).format(self.condition())
        if choice < 0.3:
            return f"(k {self.rng.choice(['=', '=', '<'])} {self.constant(self.rng.randrange(40), 'int4')})"
        if choice < 0.6:
            return f"({self.comparison(*self.value())})"
        return f"({self.json_question('doc', self.shape) if choice < 0.85 else self.array_question()})"
