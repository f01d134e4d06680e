"""Hashes and base64. Polars has no such hashes, so each distinct value is hashed in Python."""

import hashlib
import zlib
from collections.abc import Callable

import polars as pl
from sqlglot import exp

from pipelines.engine.sql.scope import Scope
from pipelines.engine.sql.signatures import TEXT, function, special

SHA2_BITS = (224, 256, 384, 512)
_SPARKS_SEED = 42


def _hashed(scope: Scope, node: exp.Expr, digest: Callable[[bytes], object], dtype: type[pl.DataType]) -> pl.Series:
    data = scope.read(node, TEXT).cast(pl.Binary)
    distinct = data.drop_nulls().unique()
    digests = pl.Series([digest(value) for value in distinct.to_list()], dtype=dtype)
    return data.replace_strict(distinct, digests, default=None, return_dtype=dtype)


def _hexadecimal(scope: Scope, node: exp.Expr, algorithm: str) -> pl.Series:
    return _hashed(scope, node, lambda data: hashlib.new(algorithm, data, usedforsecurity=False).hexdigest(), pl.String)


special("md5")(lambda scope, text: _hexadecimal(scope, text, "md5"))
special("sha1 sha")(lambda scope, text: _hexadecimal(scope, text, "sha1"))
special("crc32")(lambda scope, text: _hashed(scope, text, zlib.crc32, pl.Int64))
function("base64", TEXT)(lambda text: text.str.encode("base64"))


@special("sha2")
def _sha2(scope: Scope, text: exp.Expr, bits: exp.Expr) -> pl.Series:
    if (size := bits.is_int and (bits.to_py() or 256)) not in SHA2_BITS:
        raise ValueError("sha2 has 224, 256, 384 or 512 bits.")
    return _hexadecimal(scope, text, f"sha{size}")


@special("xxhash64")
def _xxhash(scope: Scope, text: exp.Expr) -> pl.Series:
    import xxhash

    if scope.evaluate(text).dtype not in (pl.String, pl.Null):
        raise ValueError("xxhash64 takes text, since Spark hashes other types by their bytes. Use string(value).")
    hashes = _hashed(scope, text, lambda data: xxhash.xxh64_intdigest(data, _SPARKS_SEED), pl.UInt64)
    return hashes.reinterpret(signed=True).fill_null(_SPARKS_SEED)


@special("unbase64")
def _from_base64(scope: Scope, text: exp.Expr) -> pl.Series:
    """Gives text, since no column holds bytes."""
    encoded = scope.read(text, TEXT).str.replace_all(r"\s", "").str.strip_chars_end("=")
    padding = pl.Series(["", "", "==", "="])[(encoded.str.len_bytes() % 4)]
    data = (encoded + padding).str.decode("base64", strict=False)
    try:
        decoded = data.cast(pl.String)
    except pl.exceptions.PolarsError:
        decoded = pl.Series([_as_text(value) for value in data], dtype=pl.String)
    scope.fail(text, decoded.is_null() & encoded.is_not_null(), "This is not base64 of text in UTF-8.")
    return decoded


def _as_text(data: bytes | None) -> str | None:
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        return None
