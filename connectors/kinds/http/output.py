"""Posting rows. Nothing is sent before the gate, and nothing that was acknowledged is sent again."""

import json
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from hashlib import sha256
from itertools import chain

import polars as pl

from config.core.destinations import Published, Refusal, TableWriter, Target
from config.core.errors import HeadraceError
from config.core.words import counted
from connectors.kinds.http.calls import Call, address, filled_headers
from connectors.kinds.http.client import Patience, connected
from connectors.kinds.http.complaints import Refused
from connectors.kinds.http.config import HttpConfig
from connectors.kinds.http.ledger import Ledger
from connectors.kinds.http.outbox import Outbox, in_batches
from connectors.kinds.http.receiver import Receiver
from connectors.kinds.http.request import HttpOutput
from connectors.kinds.site import Site


class HttpTransaction:
    def __init__(self, config: HttpConfig, site: Site, load_id: str, stack: ExitStack) -> None:
        self._config, self._site, self._load_id, self._stack = config, site, load_id, stack
        self._tables: Counter[str] = Counter()
        self._ledgers: list[Ledger] = []

    def receipt(self) -> str | None:
        return self._site.notes.get(self._load_id)

    def open_table(self, target: Target) -> TableWriter:
        self._tables[target.table] += 1
        name = f"{self._load_id} {target.table} {self._tables[target.table]}"
        self._ledgers.append(ledger := Ledger(self._site.notes, name))
        outbox = Outbox(target.columns, self._stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
        return _Writer(self._config, self._site, target, outbox, ledger)

    def commit(self, receipt: str) -> None:
        self._site.notes[self._load_id] = receipt
        for ledger in self._ledgers:
            ledger.forget()


class _Writer(TableWriter):
    def __init__(self, config: HttpConfig, site: Site, target: Target, outbox: Outbox, ledger: Ledger) -> None:
        self._config, self._site, self._outbox, self._ledger = config, site, outbox, ledger
        self._options = options = HttpOutput.parse(target.options, "destination.options")
        url = address(config.base_url, options.endpoint, target.variables, {})
        self._call = Call(options.method, url, filled_headers(options.headers, target.variables))
        self._about = {"table": target.table} | {name: target.variables.get(name) for name in ("customer", "load")}
        self._refused: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
        self._taken = 0

    def write(self, batch: pl.DataFrame) -> None:
        self._outbox.add(batch)

    def publish(self) -> Published:
        rows = self._outbox.rows()
        unanswered, unsent = self._ledger.resume(rows)
        self._taken = rows.height - unanswered.height - unsent.height
        secret = self._config.signing_secret
        try:
            with connected(self._config, self._site, time.sleep, Patience()) as client:
                receiver = Receiver(client, self._call, secret.get_secret_value() if secret else None)
                for batch in chain([unanswered], in_batches(unsent, self._options.batch_size)):
                    self._deliver(receiver, batch)
        except HeadraceError as error:
            if not self._taken:
                raise
            so_far = f"The receiver has taken {counted(self._taken, 'row')}, and a retry sends only the others."
            raise HeadraceError(error.code, str(error), so_far, retryable=error.retryable) from None
        refusals = [Refusal(places, column, message) for (column, message), places in self._refused.items()]
        return Published(self._taken, refusals=refusals)

    def _deliver(self, receiver: Receiver, rows: pl.DataFrame) -> None:
        while rows.height:
            about = json.dumps(self._about | {"batch": self._ledger.answered + 1}, separators=(",", ":"))
            body = about[:-1].encode() + b',"rows":' + self._outbox.text_of(rows) + b"}"
            self._ledger.sending(rows)
            try:
                answer = receiver.post(sha256(self._ledger.name.encode() + body).hexdigest()[:40], body, rows.height)
            except Refused as refusal:
                if refusal.reply.status == 413:  # So that a retry can send these rows in smaller batches.
                    self._ledger.taken(rows.clear())
                raise
            for error in answer.errors:
                self._refused[error.column, error.message].append(rows["place"][error.row])
            others = rows.filter(~pl.int_range(pl.len()).is_in([error.row for error in answer.errors]))
            taken, rows = (others, others.clear()) if answer.took_the_others else (others.clear(), others)
            self._ledger.taken(taken)
            self._taken += taken.height
