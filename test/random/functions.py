"""The operators, functions and aggregates that queries are made of.

A line gives a result type and a template. In a template, {type} is any expression of that type, {=type} a constant
of it, and {#list} a word from WORDS. After "!" the operation can fail on some values. A line that starts with
"T in a b:" stands for one line for each of those types.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

from columns import TYPES

ZONES = ["UTC", "America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Sao_Paulo"]
WORDS = {
    "compare": ["=", "<>", "<", "<=", ">", ">="],
    "sign": ["+", "-"],
    "arithmetic": ["+", "-", "*"],
    "small": ["1", "2", "3", "7", "10", "100"],
    "index": ["-2", "0", "1", "2", "3", "12"],
    "factor": ["0.5", "10.0", "1.25", "0.001", "3"],
    "unit": "microseconds milliseconds second minute hour hour day day week month quarter year decade century".split(),
    "date_field": "day dow isodow doy week month quarter year isoyear decade century millennium epoch julian".split(),
    "time_field": "hour minute second milliseconds microseconds epoch".split(),
    "stride": ["'1 second'", "'5 minutes'", "'1 hour'", "'7 hours'", "'1 day'", "'7 days'"],
    "origin": ["'2000-01-01'", "'2024-03-10 02:00:01'", "'2200-01-01'"],
    "zone": [f"'{zone}'" for zone in ZONES],
    "like": ["LIKE", "LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE"],
    "pattern": [
        f"'{pattern}'"
        for pattern in r"% _ __% a% A% %e %pple% %PPLE% %a%b% a_b a\_b %\%% %é% %É% _cole% %ж% %Ж_к% %ß% %k% %i% key1% "
        r"%1 %1%2%3% http://site_.%/a% %id=1_ %ab%ab% apple %本 %\\%".split()
        + ["", "% "]
    ],
    "match": ["~", "~*", "!~", "!~*"],
    "regex": [
        f"'{regex}'"
        for regex in r"^a e$ p+l [0-9]{3} ^key\d$ (a|é).*e ^$ \s \w+\s\w+ ^.{3}$ [[:upper:]] жу? a.b (.)\1 site[1-3]\. "
        r"apple|zoo ab* \mb (?i)APP ^http://([^/]*)/.*$ x? "
        r"^https?://(?:site1\.)?([^/]+)/(\w*) (a*)(ab?)(b*) ([0-9a-f]+)(\d) (key|app)(.) \y é[^a]+$ a.*?b".split()
    ],
    "needle": ["'/'", "' '", "'a'", "'pp'", "'é'", "''", "'1'", "'ab'"],
    "part": ["1", "2", "3", "-1", "-2"],
    "side": ["l", "r", "b"],
    "format": ["'YYYY-MM'", "'Dy DD'", "'IYYY IW'", "'YYYY-MM HH24'", "'DD TZ'", "'HH12:MI'"],
    "rounding": ["floor", "ceil", "round", "trunc"],
    "places": ["0", "1", "2", "5"],
    "bin": ["3", "25.0", "300", "0.25", "-8", "86400"],
    "fraction": ["0", "0.25", "0.5", "0.99", "1"],
    "direction": ["", "", " DESC"],
    "spread": ["var_pop", "var_samp", "stddev_pop", "stddev_samp"],
    "extreme": ["min", "max"],
}

SCALARS = r"""
bool ({bool} AND {bool})
bool ({bool} OR {bool})
bool (NOT {bool})
bool ({bool} IS TRUE)
bool ({bool} IS NOT FALSE)
bool ({int2} {#compare} {int8})
bool ({int4} {#compare} {numeric})
bool ({int8} {#compare} {float8})
bool ({float4} {#compare} {float8})
bool ({date} {#compare} {timestamp})
bool ({date} {#compare} {timestamptz})
bool ({timestamp} {#compare} {timestamptz})
bool ({timestamptz} > now() - interval '1000 years')
bool (({int4}, {text}) {#compare} ({=int4}, {=text}))
bool isfinite({timestamp})
bool ({jsonb} ? 'k')
bool ({array} @> ARRAY[1])
bool ({int4} = ANY ({array}))
bool ({inet} << '10.0.0.0/24')
bool ({bytea} LIKE '%a%')
T in text english bpchar: bool ({T} {#like} {#pattern})
T in text english bpchar: bool ({T} {#match} {#regex})
T in text english: bool (lower({T}) {#like} {#pattern})
T in text english: bool ({T} {#like} ANY (ARRAY[{#pattern}, {#pattern}]))
T in text english: bool starts_with({T}, {#needle})

T in int2 int4 int8 float4 float8 numeric: T! ({T} {#arithmetic} {T})
T in int2 int4 int8 float4 float8 numeric: T! ({T} / {T})
T in int2 int4 int8: T! ({T} % {T})
T in int2 int4 int8: T! (-{T})
T in int2 int4 int8: T! abs({T})
T in int2 int4 int8: T ({T} & {T})
T in int2 int4 int8: T ({T} | {T})
T in int4 int8: T ({T} / {#small})
T in int4 int8: T ({T} % {#small})
T in int4 int8: T ({T} >> {#small})
T in int4 int8: T! ({T} {#arithmetic} {#small})
T in int4 int8: T! ({T} {#arithmetic} {int2})
T in int4 int8: T {int2}::T
int8 {int4}::int8
int8 ({int4}::int8 {#arithmetic} {int4})
int4 ({int2} {#arithmetic} {#small})
int4 {bool}::int4
T in int4 int8 float8 numeric: int2! {T}::int2
T in int8 float4 float8 numeric text: int4! {T}::int4
T in float8 numeric: int8! {T}::int8
T in text english bpchar bytea: int4 length({T})
T in text bpchar: int4 octet_length({T})
int4 position({#needle} IN {text})
int4 strpos({text}, {text})
int4 hashtext({text})
int4! ({date} - {date})
int4 cardinality({array})
int4 ({array})[1]
int4! width_bucket({float8}, 0, 1000, 10)

T in float4 float8 numeric: T (-{T})
T in float4 float8 numeric: T abs({T})
T in float8 numeric: T floor({T})
T in float8 numeric: T ceil({T})
T in float8 numeric: T round({T})
T in float8 numeric: T trunc({T})
T in float8 numeric: T sign({T})
T in int2 int4 int8 float4: float8 {T}::float8
T in int4 int8: float4 {T}::float4
float8! {numeric}::float8
float8! ({numeric} / {#bin})::float8
float4! {float8}::float4
float8! ({float8} {#arithmetic} {float4})
float8! ({float8} * {#factor})
float8! ({float8} / {#factor})
float8! sqrt({float8})
float8! ln({float8})
T in int2 int4 int8: numeric {T}::numeric
T in int4 int8 numeric: numeric ({T} {#arithmetic} {#factor}::numeric)
T in int4 numeric: numeric ({T} / {#factor}::numeric)
T in int4 int8 numeric numeric: numeric {#rounding}({T} / {#bin}::numeric)
T in int4 numeric: numeric round({T} / {#bin}::numeric, {#places})
numeric! {#rounding}({numeric} / {numeric})
T in timestamp timestamptz: numeric (floor(extract(epoch FROM {T}) / {#bin}) * 60)
T in timestamp timestamptz: numeric! (extract(epoch FROM {T} - {T}) / 86400)
float8 date_part('epoch', {interval})
timestamptz! to_timestamp({float8})
numeric ({numeric} * (1 - {numeric}))
numeric ({numeric} {#arithmetic} {int4})
numeric! ({numeric} % {numeric})
numeric ({numeric} / {#bin} {#arithmetic} {numeric})
numeric round({int4} / {#bin}::numeric * 100, {#places})
numeric round({numeric}, {#index})
numeric trunc({numeric}, {#index})
numeric! {numeric}::numeric(12, 1)
T in float4 float8: numeric {T}::numeric
T in float4 float8: numeric round({T}::numeric, {#places})
numeric! ({numeric} / {#bin})::numeric(9, 2)

T in date timestamp timestamptz: numeric extract({#date_field} FROM {T})
T in time timestamp timestamptz interval: numeric extract({#time_field} FROM {T})
T in timestamp timestamptz: float8 date_part('{#date_field}', {T})
T in timestamp timestamptz: float8 date_part('{#time_field}', {T})
T in timestamp timestamp timestamptz timestamptz: T date_trunc('{#unit}', {T})
T in timestamp timestamptz: T! date_bin({#stride}, {T}, {#origin})
T in timestamp timestamptz: T! ({T} {#sign} {=interval})
T in timestamp timestamptz: T! ({T} {#sign} {interval})
T in timestamp timestamptz: T! {date}::T
T in timestamp timestamptz: date {T}::date
T in timestamp timestamptz: time {T}::time
T in timestamp timestamptz: interval! ({T} - {T})
timestamptz date_trunc('{#unit}', {timestamptz}, {#zone})
timestamptz! date_trunc('{#unit}', {date})
timestamptz {timestamp}::timestamptz
timestamptz ({timestamp} AT TIME ZONE {#zone})
timestamp {timestamptz}::timestamp
timestamp ({timestamptz} AT TIME ZONE {#zone})
date ({date} {#sign} {#small})
date! ({date} + {int4})
interval! ({interval} {#sign} {interval})

T in text english: T lower({T})
T in text english: T upper({T})
T in text english: T ({T} || {T})
T in text english: T substring({T} FROM {#index} FOR {#small})
T in text english: T split_part({T}, {#needle}, {#part})
text! substr({text}, 2, {int2})
text left({text}, {#index})
text right({text}, {#index})
text {#side}trim({text})
text {#side}trim({text}, {#needle})
text substr({text}, {int2})
text substr({text}, position({#needle} IN {text}) + 1)
text (regexp_match({text}, {#regex}))[1]
text regexp_substr({text}, {#regex})
english regexp_replace({english}, {#regex}, '\&\2', 'gi')
text replace({text}, {#needle}, {#needle})
text regexp_replace({text}, {#regex}, '<\1>')
text regexp_replace({text}, {#regex}, '', 'g')
text substring({text} FROM {#regex})
text concat({text}, {int4})
text concat_ws('/', {text}, {bool}, {int2})
text ({text} || ' ' || {int4})
text md5({text})
T in timestamp timestamptz: text to_char({T}, {#format})
text ({jsonb} ->> 's')
T in bool int4 int8 float8 numeric date timestamptz bpchar uuid mood: text {T}::text
text {text}::varchar(3)::text
bpchar {text}::char(4)
bytea substring({bytea} FROM {#small})
jsonb ({jsonb} -> 'k')

T in *: bool ({T} {#compare} {T})
T in *: bool ({T} IS DISTINCT FROM {T})
T in *: T CASE WHEN {bool} THEN {T} ELSE {T} END
T in *: T CASE WHEN {bool} THEN {=T} WHEN {bool} THEN {T} END
T in *: T COALESCE({T}, {T})
T in *: T NULLIF({T}, {T})
T in int4 int8 date timestamp text: T GREATEST({T}, {T})
T in *: T LEAST({T}, {T}, {T})
T in int4 numeric text: T CASE {int4} % 3 WHEN 0 THEN {T} WHEN 1 THEN {=T} ELSE {T} END
int8 CASE WHEN {int4} <> 0 THEN 1 ELSE 0 END::int8
"""

# After "~" the result may be any of several equal values; after "?" it is rounded in an order that plans may choose.
# {tame4} and {tame8} are floats whose sums neither overflow nor cancel.
AGGREGATES = r"""
T in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16: int8 count(*)
T in *: int8 count({T})
T in *: int8 count(DISTINCT {T})
T in int2 int4 int2 int4 int2 int4: int8 sum({T})
T in int8 numeric int8 numeric numeric: numeric sum({T})
T in int2 int4 int8 numeric int2 int4 int8 numeric: numeric avg({T})
T in int2 int4 int8 numeric: numeric {#spread}({T})
int8 sum(DISTINCT {int4})
numeric avg(DISTINCT {int8})
numeric~ sum(DISTINCT {numeric})
interval! sum({interval})
money sum({money})
float4? sum({tame4})
T in 1 2 3: float8? sum({tame8})
T in tame4 tame8 tame8: float8? avg({T})
T in tame4 tame8 tame8: float8? {#spread}({T})
float8? covar_pop({tame8}, {tame4})
T in int2 int4 int8 float4 float8 numeric date time timestamp timestamptz interval: T~ {#extreme}({T})
T in int2 int4 int8 float4 float8 numeric date timestamp text: T~ {#extreme}({T})
T in text english caseless bpchar mood oid money inet array: T~ {#extreme}({T})
T in and or and or: bool bool_T({bool})
T in int4 int8: T bit_or({T})
T in tame8 tame4 int4: float8~ percentile_cont({#fraction}) WITHIN GROUP (ORDER BY {T}{#direction})
T in int4 float8 numeric text timestamp: T~ percentile_disc({#fraction}) WITHIN GROUP (ORDER BY {T}{#direction})
T in int2 numeric text caseless: T~ mode() WITHIN GROUP (ORDER BY {T})
text string_agg(DISTINCT left({text}, 1), ',')
"""


@dataclass(frozen=True)
class Function:
    type: str
    mark: str
    template: str  # with {} for each argument
    arguments: tuple[str, ...]


def parse(table: str) -> list[Function]:
    functions = []
    for line in filter(None, table.splitlines()):
        each, _, rest = line.partition(": ") if line.startswith("T in ") else ("T in T", "", line)
        for name in list(TYPES) if each == "T in *" else each.split()[2:]:
            head, template = re.sub(r"(?<![A-Z])T(?![A-Z])", name, rest).split(" ", 1)
            type, arguments = head.rstrip("!~?"), tuple(re.findall(r"{(.*?)}", template))
            functions.append(Function(type, head[len(type) :], re.sub(r"{.*?}", "{}", template), arguments))
    return functions


def by_type(functions: list[Function]) -> dict[str, list[Function]]:
    result = defaultdict(list)
    for function in functions:
        result[function.type].append(function)
    return result


SCALARS_BY_TYPE = by_type(parse(SCALARS))
ALL_AGGREGATES = parse(AGGREGATES)
