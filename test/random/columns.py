"""Column types, and the shapes of data that fill them.

A column's values are one SQL expression of the row's id, so a few lines of SQL rebuild any table. A shape is a pattern
of integers (constant, runs, few values, ...) mapped into the type, with special values and NULLs sprinkled over it.
"""

from dataclasses import dataclass
from random import Random

# What the expressions below rely on, by the name that shows they use it.
DEFINITIONS = {
    "draw": "CREATE FUNCTION draw(id bigint, salt int, n bigint) RETURNS bigint IMMUTABLE PARALLEL SAFE"
    " RETURN (hashint8extended(id, salt) & 9223372036854775807) % n",
    "english": "CREATE COLLATION english (provider = icu, locale = 'en')",
    "caseless": "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
    "mood": "CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad'); ALTER TYPE mood ADD VALUE 'meh' BEFORE 'ok'",
    "amount": "CREATE DOMAIN amount AS int4",
}


@dataclass(frozen=True)
class Type:
    """A type as expressions see it. Text under another collation counts as another type."""

    name: str
    cast: str
    specials: list[str]
    mappings: list[str]  # from the bigint @, which is within 2 billion of zero
    declarations: tuple[str, ...] = ()
    collation: str = ""

    def literal(self, text: str) -> str:
        return self.typed(quote(text))

    def typed(self, sql: str) -> str:
        return f"({sql}::{self.cast} COLLATE {self.collation})" if self.collation else f"{sql}::{self.cast}"


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def split(text: str) -> list[str]:
    return text.split("|")


WORDS = "(ARRAY['apple', 'Apple', 'APPLE', 'école', 'Ecole', 'straße', 'жук', 'a b', 'a_b', '10%', 'Zoo', '', '日本'])"
STRINGS = split(
    "| |a|A|a |ab|aB|b|é|É|ß|ss|Ж|ж|%|_|\\|it's|apple|twelve bytes|thirteen byte|/a/b//c|12|-7|\u212a|İ|a\nb"
)
STRING_MAPPINGS = [
    "@",
    "'key' || @",
    "md5(@::text)",
    f"{WORDS}[1 + abs(@) % 13]",
    f"{WORDS}[1 + abs(@) % 13] || ' ' || {WORDS}[1 + draw(@, 1, 13)] || repeat(' ', draw(@, 2, 3)::int)",
    f"'http://site' || abs(@) % 7 || '.example/' || {WORDS}[1 + draw(@, 1, 13)] || '/page?id=' || @",
    "translate(to_hex(hashint4(@::int)), '0123456789cdef', 'aaabbbAB/ é1k.')",
    "repeat(md5(@::text), CASE draw(@, 1, 200) WHEN 0 THEN 400 ELSE draw(@, 2, 3)::int END)",
]
FLOAT_SPECIALS = split("NaN|Infinity|-Infinity|0|-0|1|0.1|-1.5|2.5|16777217")
INSTANTS = split(
    "infinity|-infinity|2000-01-01|1999-12-31 23:59:59.999999|1970-01-01|2024-02-29 12:00|2024-03-10 02:30|"
    "2024-11-03 01:30|2024-03-31 01:00|2024-10-06 02:15|2021-01-03|1883-11-18 12:00|0044-03-15 BC|"
    "2100-03-01|12345-01-01"
)
INSTANT_MAPPINGS = [
    "timestamp '2024-03-09 22:00' + @ * interval '1 second'",
    "timestamp '2024-03-01' + @ % 1000000 * interval '17 minutes'",
    "timestamp '2024-11-02 20:00' + @ % 1000000 * interval '1 minute'",
    "timestamp '1999-12-31 23:59:59' + @ * interval '1237 microseconds'",
    "timestamp '1995-01-01' + @ % 50000 * interval '1 day'",
]

TYPES = {
    type.name: type
    for type in [
        Type("bool", "bool", ["true", "false"], ["@ % 2 = 0", "@ % 50 = 0"]),
        Type("int2", "int2", split("0|1|-1|2|7|100|32767|-32768"), ["@ % 32768", "@ % 100"]),
        Type(
            "int4", "int4", split("0|1|-1|3|10|1000|32768|2147483647|-2147483648"), ["@"], ("int4",) * 5 + ("amount",)
        ),
        Type(
            "int8",
            "int8",
            split("0|1|-1|5|60|2147483648|9007199254740993|9223372036854775807|-9223372036854775808"),
            ["@", "@ * 1000000", "@ + 4000000000000000000", "hashint8extended(@, 0)"],
        ),
        Type("float4", "float4", [*FLOAT_SPECIALS, "3.4e38", "1e-45"], ["@ / 100.0", "@", "@ / 7.0", "@ * 1e25"]),
        Type(
            "float8",
            "float8",
            [*FLOAT_SPECIALS, "1.7e308", "-1.7e308", "5e-324", "9007199254740992", "9223372036854775808"],
            ["@ / 100.0", "@", "@ / 7.0", "sin(@) * 10 ^ (@ % 300)"],
        ),
        Type(
            "numeric",
            "numeric",
            split(
                "NaN|Infinity|-Infinity|0|0.00|1|1.0|1.00|-1|0.5|2.5|-0.005|100|9223372036854775807|"
                "-9223372036854775808|92233720368547758.08|1e30|1e-25"
            ),
            [
                "@",
                "@ * 0.01",
                "@ * 0.01",
                "@ * 0.000001",
                "round(@ * 0.125, draw(id, 3, 5)::int)",
                "hashint8extended(@, 0) * 0.0001",
                "@ * 1e20 + 0.5",
                "@ / 7.0",
            ],
        ),
        Type(
            "date",
            "date",
            split(
                "infinity|-infinity|2000-01-01|1999-12-31|2024-02-29|2024-03-10|2021-01-03|0001-01-01 BC|300000-01-01"
            ),
            ["date '2024-03-01' + (@ % 400)::int", "date '1999-06-01' + (@ % 100000)::int"],
        ),
        Type("time", "time", split("00:00|24:00|12:00|23:59:59.999999"), ["time '00:00' + @ * interval '1.5 s'"]),
        Type("timestamp", "timestamp", INSTANTS, INSTANT_MAPPINGS),
        Type("timestamptz", "timestamptz", INSTANTS, [f"({m}) AT TIME ZONE 'UTC'" for m in INSTANT_MAPPINGS]),
        Type(
            "interval",
            "interval",
            split("0|1 mon|30 days|720 hours|1 day|24 hours|-1 day|1 year|90 minutes|1 second"),
            ["@ % 100000 * interval '1 minute'", "make_interval(0, (@ % 3)::int, 0, (@ % 61)::int)"],
        ),
        Type("text", "text", STRINGS, STRING_MAPPINGS, ("text", "text", "text", "varchar")),
        Type("english", "text", STRINGS, STRING_MAPPINGS, collation="english"),
        Type("caseless", "text", [s for s in STRINGS if s != "İ"], STRING_MAPPINGS[:5], collation="caseless"),
        Type("bpchar", "bpchar", STRINGS, STRING_MAPPINGS[:5], ("char(1)", "char(6)", "char(20)", "bpchar")),
        Type("bytea", "bytea", split("|\\x00|\\x0000|\\x61|\\xff|\\x80"), ["int8send(@)", "sha256(int8send(@))"]),
        Type(
            "uuid",
            "uuid",
            ["0" * 32, "f" * 32, "8" + "0" * 31],
            ["md5(@::text)", "lpad(to_hex(@), 32, '0')"],
        ),
        Type("mood", "mood", split("sad|meh|ok|glad"), ["(ARRAY['sad', 'meh', 'ok', 'glad'])[1 + abs(@) % 4]"]),
        Type("oid", "oid", split("0|1|2147483647|2147483648|4294967295"), ["abs(@) * 2"]),
        Type("char", '"char"', split("|a|Z|\\200|\\377"), ["(@ % 128)::int"]),
        Type("money", "money", split("0|-0.01|1000000"), ["@ * 0.01"]),
        Type("inet", "inet", split("::1|192.0.2.0/24|192.0.2.1"), ["inet '10.0.0.0' + abs(@) % 16000000"]),
        Type(
            "jsonb", "jsonb", split('null|{}|[]|1|"a"|{"k": null}'), ["jsonb_build_object('k', @, 's', 'v' || @ % 5)"]
        ),
        Type("array", "int4[]", split("{}|{NULL}|{1}|{1,2}|{{1},{2}}"), ["ARRAY[@, @ % 3]"]),
    ]
}
INTEGERS = {"int2": 2**15, "int4": 2**31, "int8": 2**63}
FLOATS = ["float4", "float8"]
NUMBERS = [*INTEGERS, *FLOATS, "numeric"]
DATES = ["date", "timestamp", "timestamptz"]
# The types that the product is tuned for come up more often.
COMMON_TYPES = [*TYPES, *(NUMBERS + DATES + ["bool", "int4", "numeric", "text", "text"]) * 2]


def leave_out_icu() -> None:
    """For a server that lacks it."""
    for name in "english", "caseless":
        DEFINITIONS[name] = f'CREATE COLLATION {name} FROM "C"'
        COMMON_TYPES.remove(name)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    declaration: str
    values: str  # an expression of id
    tame: bool = False  # floats from 0 to 1,000, or not finite: their sums depend on order only by rounding


def pattern(rng: Random, nrows: int) -> str:
    """Integers that suit one of the encodings."""
    base = rng.choice([0, 0, 0, 1, -50, 1000, -1000000, 123456789])
    salt, other = rng.randrange(100), rng.randrange(100, 200)
    run = rng.choice([2, 17, 300, 1024, 1500])
    sql = rng.choice(
        [
            "0",
            "id",
            f"id * {rng.choice([-1, 3, 1000])}",
            f"id * 10 + draw(id, {salt}, 10)",
            f"id / {run}",
            f"draw(id / {run}, {salt}, {rng.choice([3, 1000])})",
            f"id % {rng.choice([2, 7, 256])}",
            f"draw(id, {salt}, {rng.choice([2, 5, 12])})",
            f"draw(id, {salt}, {rng.choice([30, 256, 257, nrows])})",
            f"draw(id, {salt}, {2 ** rng.randrange(1, 31)})",
            f"draw(draw(id, {salt}, {rng.choice([4, 40, 400])}), {other}, 1000000000)",
            f"draw(id, {salt}, 1 + draw(id, {other}, 30) * draw(id, {other + 1}, 30))",
            f"CASE draw(id, {salt}, 100) WHEN 0 THEN draw(id, {other}, 1000000000) ELSE id % {rng.choice([1, 8])} END",
        ]
    )
    return f"({sql} + {base})::int8" if base else f"({sql})::int8"


def shape(rng: Random, type: Type, cast: str, nrows: int, tame: bool) -> str:
    mappings = [f"abs(@) % 100000 / {rng.choice(['100.0', '128.0', '107.0'])}"] if tame else type.mappings
    plain = f"({rng.choice(mappings).replace('@', pattern(rng, nrows))})::{cast}"
    cases = []
    if rng.random() < 0.5:
        salt = rng.randrange(100)
        sparse, runs = f"draw(id, {salt}, {rng.choice([2, 10, 500])})", f"draw(id / 700, {salt}, 3)"
        nulls = rng.choice([f"{sparse} = 0"] * 5 + [f"{sparse} > 0", f"{runs} = 0", f"id < {nrows // 2}", "id > 0"])
        cases.append(f"WHEN {nulls} THEN NULL")
    if rng.random() < 0.35 and not cast.startswith("numeric("):
        pool = FLOAT_SPECIALS[:6] if tame else type.specials
        specials = rng.sample(pool, rng.randint(1, min(len(pool), 6)))
        pick = f"(ARRAY[{', '.join(map(quote, specials))}])[1 + draw(id, {rng.randrange(100)}, {len(specials)})]"
        cases.append(
            f"WHEN draw(id, {rng.randrange(100, 200)}, {rng.choice([1, 3, 40, 1000])}) = 0 THEN {pick}::{cast}"
        )
    return f"CASE {' '.join(cases)} ELSE {plain} END" if cases else plain


def random_column(rng: Random, number: int, nrows: int) -> Column:
    type = TYPES[rng.choice(COMMON_TYPES)]
    cast = rng.choice(type.declarations or (type.cast,))
    if type.name == "numeric" and rng.random() < 0.4:
        cast = f"numeric(40, {rng.choice([0, 2, 2, 4])})"
    tame = type.name in FLOATS and rng.random() < 0.6
    values = shape(rng, type, cast, nrows, tame)
    if rng.random() < 0.2:  # so that tablets differ in encoding
        values = f"CASE WHEN id < {rng.randrange(nrows)} THEN {values} ELSE {shape(rng, type, cast, nrows, tame)} END"
    declaration = f"{cast} COLLATE {type.collation}" if type.collation else cast
    return Column(f"{type.name}_{number}", type.name, declaration, values, tame)
