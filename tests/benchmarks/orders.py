"""The benchmarks' input: orders as a shop would export them. About 2% have a bad cell."""

import numpy as np
import polars as pl

COLUMNS = [
    {"key": "order_id", "type": "integer", "required": True},
    {"key": "customer", "type": "string"},
    {"key": "email", "type": "email"},
    {"key": "city", "type": "string"},
    {"key": "postcode", "type": "string", "pattern": r"^\d{5}$"},
    {"key": "status", "type": "category", "options": ["Open", "Paid", "Shipped"]},
    {"key": "quantity", "type": "integer", "min": 1},
    {"key": "amount", "type": "decimal"},
    {"key": "ordered_on", "type": "date"},
    {"key": "gift", "type": "boolean"},
    {"key": "weight", "type": "integer"},
    {"key": "note", "type": "string"},
]


def orders(rows, seed):
    random = np.random.default_rng(seed)

    def numbers(low, high):
        return pl.Series(random.integers(low, high, rows))

    def among(*words):
        return pl.Series(words).gather(numbers(0, len(words)))

    def sometimes(share, value, otherwise):
        return pl.when(pl.Series(random.random(rows) < share)).then(pl.lit(value)).otherwise(otherwise)

    return pl.select(
        order_id=pl.int_range(5_000_000, 5_000_000 + rows),
        customer=among("Åsa ", "Noor ", "Émile ", "Tariq ") + among("Berg", "van der Meer", "O'Hara", "Silva, Jr."),
        email=sometimes(0.01, "none", "buyer" + numbers(0, 80_000).cast(pl.String) + "@example.org"),
        city=among("Malmö", "Leeds", "São Paulo", "Wellington", "Graz"),
        postcode=numbers(1000, 99_999).cast(pl.String).str.zfill(5),
        status=among("Open", "Paid", "Shipped"),
        quantity=numbers(1, 40),
        amount=numbers(1, 9000).cast(pl.String) + "." + numbers(0, 100).cast(pl.String).str.zfill(2),
        ordered_on=sometimes(0.01, "soon", numbers(17_000, 20_000).cast(pl.Date).dt.to_string("%d/%m/%Y")),
        gift=among("true", "false"),
        weight=sometimes(0.1, None, numbers(50, 30_000)),
        note=among(None, "leave at the back door if nobody is in", 'call "twice"\nthen wait', "fragile"),
    )
