"""One stretch of a search through a pipeline's deliveries, the newest first. A cursor leads to the next."""

import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import cache
from typing import Annotated, NamedTuple

import polars as pl
from django.core import signing
from django.db.models import Q, QuerySet
from pydantic import Field, StringConstraints

from config.core.errors import HeadraceError, Invalid
from config.core.options import Options
from config.core.sources import ROW
from connectors.formats.base import ReadOptions
from connectors.formats.needles import Needle
from connectors.formats.skimming import Place, in_order
from pipelines.executions.file_options import as_read
from pipelines.models import Delivery, Execution, Pipeline, Version
from pipelines.tracing.copies import NotReady
from pipelines.tracing.edits import edited_rows
from pipelines.tracing.matches import Match, matches_of
from pipelines.tracing.scanning import Progress, is_worth_opening, scan

SECONDS = 3.0
_MOST_EXPIRED_NAMED = 20


class Query(Options):
    q: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00\r\n]*$")]
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None


class Unsearched(Options):
    delivery_id: str
    file_name: str
    received_at: datetime
    reason: str


class Findings(Options):
    results: list[Match]
    unreadable: list[Unsearched] = Field(description="Deliveries that could not be searched to their end.")
    expired: list[Unsearched] = Field(description="The newest of those that are no longer kept.")
    expired_count: int
    deliveries: int = Field(description="Those that are kept.")
    deliveries_searched: int = Field(description="By the end of this answer.")
    is_preparing: bool = Field(description="A worker is reading the next delivery. Wait a second before going on.")
    next: str | None = Field(description="Null once all is searched. Follow it even where there are no results.")


class _Kept(NamedTuple):
    delivery: Delivery
    execution_id: str | None
    """The one that has loaded it, or else its latest."""
    options: ReadOptions
    has_edits: bool


class Search:
    def __init__(self, pipeline: Pipeline, query: Query) -> None:
        self._pipeline, self._query, self._needle = pipeline, query, Needle(query.q)
        self._deadline = time.monotonic() + SECONDS
        self._salt = f"headrace.search.{pipeline.pk}.{query.q}"
        self._matches, self._unreadable = list[Match](), list[Unsearched]()
        self._progress, self._is_preparing = Progress(), False

    def run(self) -> Findings:
        """Its `next` is the bare cursor."""
        own = Delivery.unscoped.filter(
            Q(pk__in=self._pipeline.executions.values("delivery")) | Q(pk__in=self._pipeline.missed_deliveries.all())
        ).order_by("-created_at", "-pk")
        kept, expired = own.filter(expired_at=None), own.exclude(expired_at=None)
        remaining = self._remaining(kept)
        done = self._search(remaining)
        cursor = None
        if done < len(remaining):
            position = [remaining[done].created_at.isoformat(), remaining[done].pk, *self._progress]
            cursor = signing.dumps(position, salt=self._salt)
        count = kept.count()
        return Findings(
            results=self._matches,
            unreadable=self._unreadable,
            expired=[_unsearched(each, each.expiry_notice) for each in expired[:_MOST_EXPIRED_NAMED]],
            expired_count=expired.count(),
            deliveries=count,
            deliveries_searched=count - len(remaining) + done,
            is_preparing=self._is_preparing,
            next=cursor,
        )

    def _remaining(self, kept: QuerySet[Delivery]) -> list[Delivery]:
        if not self._query.cursor:
            return list(kept)
        try:
            moment, id, row, place, is_in_edits = signing.loads(self._query.cursor, salt=self._salt)
        except (signing.BadSignature, UnicodeError):
            raise Invalid.at("cursor", 'This is no cursor of this search. Follow "next" as it is.') from None
        remaining = list(kept.filter(Q(created_at__lt=moment) | Q(created_at=moment, pk__lte=id)))
        if remaining and remaining[0].pk == id:
            self._progress = Progress(row, Place(*place), is_in_edits)
        return remaining

    def _search(self, deliveries: list[Delivery]) -> int:
        """Returns how many of them it has finished."""

        def glance(kept: _Kept) -> bool:
            return is_worth_opening(kept.delivery, kept.options, self._needle)

        with closing(in_order(glance, self._as_read(deliveries))) as glances:
            for done, (kept, is_promising) in enumerate(glances):
                if done and self._must_stop():
                    return done
                try:
                    if is_promising and not self._search_file(kept):
                        return done
                    if kept.has_edits and not self._search_edits(kept):
                        return done
                except NotReady:
                    self._is_preparing = True
                    return done
                except HeadraceError as error:
                    self._unreadable.append(_unsearched(kept.delivery, str(error)))
                self._progress = Progress()
        return len(deliveries)

    def _as_read(self, deliveries: list[Delivery]) -> Iterator[_Kept]:
        edited = set(self._pipeline.executions.filter(fixes__cells__0__isnull=False).values_list("delivery", flat=True))
        firsts = self._pipeline.executions.filter(parent=None, delivery__isnull=False, delivery__expired_at=None)
        ranked = firsts.alias(has_loaded=Q(status=Execution.Status.SUCCEEDED, developer_mode=False))
        rows = ranked.order_by("has_loaded", "number").values_list("delivery", "pk", "version")
        deciding = {delivery: (execution, version) for delivery, execution, version in rows}
        version_of = cache(lambda id: Version.unscoped.get(pk=id))
        for delivery in deliveries:
            execution, version = deciding.get(delivery.pk, (None, self._pipeline.current_version_id))
            options = version_of(version).first_read.file
            if execution:
                options = as_read(self._pipeline.executions.get(pk=execution), version=version_of(version))
            yield _Kept(delivery, execution, options, delivery.pk in edited)

    def _search_file(self, kept: _Kept) -> bool:
        """Returns whether it came to the end, as do the next two."""
        if self._progress.is_in_edits:
            return True
        with closing(scan(kept.delivery, kept.options, self._needle, self._progress)) as steps:
            for step, (rows, progress) in enumerate(steps):
                if (step and self._must_stop()) or not self._take(kept, rows):
                    return False
                self._progress = progress._replace(row=max(progress.row, self._progress.row))
        return True

    def _search_edits(self, kept: _Kept) -> bool:
        if not self._progress.is_in_edits:
            self._progress = Progress(is_in_edits=True)
        execution = self._pipeline.executions.get(pk=kept.execution_id)
        return self._take(kept, edited_rows(execution, self._needle, self._progress.row))

    def _take(self, kept: _Kept, rows: pl.DataFrame | None) -> bool:
        if rows is None or rows.is_empty():
            return True
        if (taken := rows.head(self._query.limit - len(self._matches))).height:
            execution = self._pipeline.executions.filter(pk=kept.execution_id).first()
            self._matches += matches_of(kept.delivery, execution, taken, self._needle)
            self._progress = self._progress._replace(row=taken[ROW][-1])
        return taken.height == rows.height

    def _must_stop(self) -> bool:
        return len(self._matches) == self._query.limit or time.monotonic() > self._deadline


def _unsearched(delivery: Delivery, reason: str) -> Unsearched:
    return Unsearched(
        delivery_id=delivery.pk, file_name=delivery.file_name, received_at=delivery.created_at, reason=reason
    )
