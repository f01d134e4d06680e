"""Functions of text."""

import re
from functools import reduce
from operator import and_

import polars as pl
from sqlglot import exp

from config.core.frames import only
from pipelines.engine import texts
from pipelines.engine.sql.java_patterns import translated_pattern, translated_replacement
from pipelines.engine.sql.lists import are_lists, as_json, refuse_lists, with_lists_joined
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import TEXT, WHOLE, fixed_count, fixed_text, function, special
from tdm.checks import count_groups, for_polars, usable_pattern

_JSON_PATH = re.compile(r"\$(\.[^.\[\]'\"*?]+|\[[0-9]+\]|\['[^'\\]*'\])*")


def _pattern(scope: Scope, node: exp.Expr) -> str:
    return for_polars(usable_pattern(translated_pattern(fixed_text(scope, node))))


def _filler(scope: Scope, node: exp.Expr) -> str:
    if not (text := fixed_text(scope, node)):
        raise ValueError("This function cannot take empty text there.")
    return text


function("upper ucase", TEXT)(lambda text: text.str.to_uppercase())
function("lower lcase", TEXT)(lambda text: text.str.to_lowercase())
function("length len char_length character_length", TEXT)(lambda text: text.str.len_chars())
function("trim btrim", TEXT, fixed_text)(lambda text, characters=" ": text.str.strip_chars(characters))
function("ltrim", TEXT)(lambda text: text.str.strip_chars_start(" "))
function("rtrim", TEXT)(lambda text: text.str.strip_chars_end(" "))
function("left", TEXT, WHOLE)(lambda text, count: text.str.head(count.clip(0)))
function("right", TEXT, WHOLE)(lambda text, count: text.str.tail(count.clip(0)))
function("contains", TEXT)(lambda text, part: text.str.contains(part, literal=True))
function("startswith", TEXT)(lambda text, part: text.str.starts_with(part))
function("endswith", TEXT)(lambda text, part: text.str.ends_with(part))
function("rlike regexp regexp_like", TEXT, _pattern)(lambda text, pattern: text.str.contains(pattern))
function("translate", TEXT, _filler, fixed_text)(
    lambda text, old, new: text.str.replace_many({letter: new[old.index(letter) :][:1] for letter in old})
)
operator(exp.RegexpLike)(lambda scope, node: scope.call("rlike", node.this, node.expression))
operator(exp.DPipe)(lambda scope, node: scope.call("concat", *node.flatten(unnest=False)))
operator(exp.Substring)(lambda scope, node: scope.call("substring", *map(node.args.get, ("this", "start", "length"))))
operator(exp.StrPosition)(lambda scope, node: scope.call("instr", *map(node.args.get, ("this", "substr", "position"))))
special("locate")(lambda scope, part, text: scope.call("instr", text, part))


@operator(exp.Trim)
def _trim(scope: Scope, node: exp.Trim) -> pl.Series:
    text, side = scope.read(node.this, TEXT).str, node.args.get("position")
    strip = {"LEADING": text.strip_chars_start, "TRAILING": text.strip_chars_end}.get(side or "", text.strip_chars)
    return strip(fixed_text(scope, node.expression) if node.expression else " ")


@special("reverse")
def _reverse(scope: Scope, text: exp.Expr) -> pl.Series:
    values = scope.read(text, TEXT)
    refuse_lists(scope, text, are_lists(scope, text, values))
    return values.str.split("").list.reverse().list.join("")  # By code points, as length counts.


@function("initcap", TEXT)
def _initcap(text: pl.Expr) -> pl.Expr:
    word = pl.element().str
    return (
        text.str.split(" ").list.eval(word.head(1).str.to_titlecase() + word.slice(1).str.to_lowercase()).list.join(" ")
    )


@function("substring substr", TEXT, WHOLE)
def _substring(text: pl.Expr, start: pl.Expr, count: pl.Expr | None = None) -> pl.Expr:
    offset = pl.when(start > 0).then(start - 1).otherwise(start)
    return (
        text.str.slice(offset)
        if count is None
        else pl.when(count.is_not_null()).then(text.str.slice(offset, count.clip(0)))
    )


@function("instr", TEXT)
def _place(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    before = text.str.split(part).list.first().str.len_chars()
    return (
        pl.when((part == "") & text.is_not_null())
        .then(1)
        .otherwise((before + 1) * text.str.contains(part, literal=True))
    )


def _padding(text: pl.Expr, width: int, filler: str) -> pl.Expr:
    return pl.lit(filler * width).str.head((width - text.str.len_chars().cast(pl.Int64)).clip(0))


function("lpad", TEXT, fixed_count, _filler)(
    lambda text, width, filler=" ": _padding(text, width, filler) + text.str.head(max(width, 0))
)
function("rpad", TEXT, fixed_count, _filler)(
    lambda text, width, filler=" ": text.str.head(max(width, 0)) + _padding(text, width, filler)
)


@special("repeat")
def _repeat(scope: Scope, text: exp.Expr, times: exp.Expr) -> pl.Series:
    values = scope.whole(scope.read(text, TEXT))
    return _joined([values.str.head(0), *[values] * fixed_count(scope, times)])


def _joined(parts: list[pl.Series], separator: str = "", *, ignore_nulls: bool = False) -> pl.Series:
    texts.refuse_long_join(parts, separator)
    return computed(lambda *parts: pl.concat_str(parts, separator=separator, ignore_nulls=ignore_nulls), *parts)


def _with_text(scope: Scope, *nodes: exp.Expr) -> list[tuple[exp.Expr, pl.Series]]:
    return [(node, scope.whole(scope.read(node, TEXT))) for node in nodes]


@special("concat")
def _concat(scope: Scope, text: exp.Expr, *others: exp.Expr) -> pl.Series:
    parts = _with_text(scope, text, *others)
    if others:
        refuse_lists(scope, text, reduce(and_, (are_lists(scope, *part) for part in parts)))
    return _joined([values for _, values in parts])


@special("concat_ws")
def _concat_with(scope: Scope, separator: exp.Expr, text: exp.Expr, *others: exp.Expr) -> pl.Series:
    between = fixed_text(scope, separator)
    parts = [with_lists_joined(scope, *part, between) for part in _with_text(scope, text, *others)]
    return _joined(parts, between, ignore_nulls=True)


@special("replace")
def _replace(scope: Scope, text: exp.Expr, old: exp.Expr, new: exp.Expr | None = None) -> pl.Series:
    by = fixed_text(scope, new) if new else ""
    return texts.replaced(scope.read(text, TEXT), _filler(scope, old), by, literal=True)


@special("regexp_replace")
def _replace_matches(scope: Scope, text: exp.Expr, pattern: exp.Expr, new: exp.Expr) -> pl.Series:
    old = _pattern(scope, pattern)
    by = translated_replacement(fixed_text(scope, new), count_groups(old))
    return texts.replaced(scope.read(text, TEXT), old, by, literal=False)


@function("regexp_extract", TEXT, _pattern, fixed_count)
def _extract(text: pl.Expr, pattern: str, group: int = 1) -> pl.Expr:
    if not 0 <= group <= count_groups(pattern):
        raise ValueError(f"The pattern has no group {group}. Group 0 is the whole match.")
    return pl.when(text.is_not_null()).then(text.str.extract(pattern, group).fill_null(""))


@special("split_part")
def _split_part(scope: Scope, text: exp.Expr, separator: exp.Expr, part: exp.Expr) -> pl.Series:
    if not (place := fixed_count(scope, part)):
        raise ValueError("Parts count from 1, or from -1 at the end.")
    whole = scope.read(text, TEXT)
    return only(whole.is_not_null(), texts.part(whole, _filler(scope, separator), place).fill_null(""))


@function("substring_index", TEXT, _filler, fixed_count)
def _substring_index(text: pl.Expr, separator: str, count: int) -> pl.Expr:
    parts = text.str.split(separator).list
    return (parts.head(count) if count >= 0 else parts.tail(-count)).list.join(separator)


@function("split", TEXT, _pattern)
def _split(text: pl.Expr, pattern: str) -> pl.Expr:
    anywhere = re.sub(r"\\.", lambda escape: "()" if escape[0] == r"\b" else escape[0], pattern)
    if pattern and pl.Series([""]).str.contains(anywhere).item():
        raise ValueError("split takes a pattern, and this one matches empty text. For a bar, write '[|]'.")
    return pl.when(text == "").then(pl.lit('[""]')).otherwise(as_json(text.str.split(pattern, literal=False)))


@function("get_json_object", TEXT, fixed_text)
def json_field(text: pl.Expr, path: str) -> pl.Expr:
    if not _JSON_PATH.fullmatch(path):
        raise ValueError("Write a JSON path like this: $.address.lines[0].")
    # Polars ends a name at a space unless it stands in brackets.
    bracketed = re.sub(r"\['.*?'\]|\.([^.\[\\]+)", lambda step: f"['{step[1]}']" if step[1] else step[0], path)
    return text.str.json_path_match(bracketed)


@operator(exp.Bracket)
def _element(scope: Scope, node: exp.Bracket) -> pl.Series:
    """Of JSON, which is also what `split` gives."""
    whole, key = node.this, node.expressions[0]
    path = f"$['{key.name}']" if key.is_string else f"$[{fixed_count(scope, key)}]"
    return computed(json_field, scope.read(whole, TEXT), path)


operator(exp.Dot)(lambda scope, node: computed(json_field, scope.read(node.this, TEXT), f"$['{node.name}']"))
