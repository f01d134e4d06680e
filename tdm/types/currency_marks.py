"""The currency signs and words beside amounts, and whether a column keeps to one currency."""

import re
from functools import cache

import polars as pl

# Marks, and the currencies that each may stand for. Any other mark, such as an ISO code, stands for itself.
_MARKS = {
    "$": "USD CAD AUD NZD HKD SGD MXN TWD BRL ARS CLP COP UYU",
    "US$ U$S usd": "USD",
    "CA$ C$": "CAD",
    "AU$ A$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "SG$ S$": "SGD",
    "MX$": "MXN",
    "NT$": "TWD",
    "R$": "BRL",
    "€ Euros euros EURO Euro euro eur": "EUR",
    "£ gbp": "GBP",
    "¥ ￥": "JPY CNY",
    "JP¥ 円": "JPY",
    "CN¥ 元 RMB": "CNY",
    "₩ 원": "KRW",
    "kr. kr Kr. Kr": "SEK NOK DKK ISK",
    "SFr. SFr Fr. Fr chf": "CHF",
    "₹": "INR",
    "Rs. Rs": "INR PKR LKR NPR",
    "₽ руб. руб": "RUB",
    "₴ грн": "UAH",
    "₺ TL": "TRY",
    "zł": "PLN",
    "Kč": "CZK",
    "Ft": "HUF",
    "lei": "RON",
    "лв. лв": "BGN",
    "S/. S/": "PEN",
    "Rp": "IDR",
    "RM": "MYR",
    "₪": "ILS",
    "₱": "PHP",
    "₫": "VND",
    "฿": "THB",
    "₦": "NGN",
}
CURRENCIES = {mark: set(codes.split()) for marks, codes in _MARKS.items() for mark in marks.split()}


@cache
def currency_pattern() -> str:
    import pycountry

    words = [*CURRENCIES, *(currency.alpha_3 for currency in pycountry.currencies)]
    # Not the cent signs: 50¢ is not 50.
    return "|".join([*map(re.escape, sorted(words, key=len, reverse=True)), r"[\p{Sc}--[¢￠]]"])


def with_neutral_currency(text: pl.Series) -> pl.Series:
    if not text.str.contains(r"[^0-9.,()' +-]").any():
        return text
    return text.str.replace_all(currency_pattern(), "¤")


class ColumnCurrency:
    """The first currency that a column names. Its amounts lose their marks, so they must all be in that one."""

    def __init__(self) -> None:
        self.mark = ""
        self._possible: set[str] = set()

    def strangers(self, amounts: pl.Series) -> pl.Series | None:
        """A mask of the amounts in another currency, if there are any."""
        remains = amounts.str.strip_chars("0123456789.,()+- ").unique(maintain_order=True)
        marks = remains.str.extract_all(currency_pattern()).explode().drop_nulls().unique(maintain_order=True)
        others = [mark for mark in marks if not self._admit(mark)]
        if not others:
            return None
        return amounts.str.extract_all(currency_pattern()).list.eval(pl.element().is_in(others)).list.any()

    def _admit(self, mark: str) -> bool:
        currencies = CURRENCIES.get(mark, {mark})
        shared = currencies & self._possible if self.mark else currencies
        if shared and shared != self._possible:
            self.mark, self._possible = mark, shared
        return bool(shared)
