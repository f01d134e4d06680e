"""A REST collection over a scoped model and the plain functions that save it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, ClassVar, Generic, TypeVar

from django.db import models, transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from pydantic import ConfigDict, create_model
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from config.access.actors import Actor
from config.access.customers import owner_for
from config.access.scoping import Scoped
from config.access.upserting import the_one
from config.core.errors import Forbidden
from config.core.options import Options
from config.web.api.authentication import actor_of
from config.web.api.parsers import json_body, storable_object
from config.web.api.problems import Problem

ModelT = TypeVar("ModelT", bound=Scoped)
ViewT = TypeVar("ViewT", bound=type)

UPSERT = OpenApiParameter("upsert", bool, description="Replace the one that is there already, and then answer 200.")


class Upsert(Options):
    upsert: bool = False


class Resource(Options):
    model_config = ConfigDict(from_attributes=True, extra="ignore")

    id: str
    created_at: datetime


def answer(body: Options, status: int = 200) -> Response:
    return Response(body.model_dump(mode="json"), status=status)


def replies(status: int | tuple[int, str], model: Any) -> dict[Any, Any]:
    success = (status, "*/*") if model is OpenApiTypes.BINARY else status
    return {success: model, ("4XX", "application/problem+json"): Problem}


class _AnyAccept(DefaultContentNegotiation):
    """Each call has one form of answer, and a client that asks for text/csv on a download should get it."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class ReadOnlyCollection(GenericViewSet[ModelT], Generic[ModelT]):
    model: type[ModelT]
    resource: ClassVar[type[Resource]]
    filters: ClassVar[dict[str, str]] = {"customerId": "customer_id"}
    """Query parameter -> field."""
    related: ClassVar[tuple[str, ...]] = ()
    lookup_value_regex = r"[\w-]+"
    content_negotiation_class = _AnyAccept
    metadata_class = None  # DRF's answer to OPTIONS needs serializers.

    @property
    def actor(self) -> Actor:
        return actor_of(self.request)

    def present(self, item: ModelT) -> Resource:
        return self.resource.model_validate(item)

    def get_queryset(self) -> models.QuerySet[ModelT]:
        if getattr(self, "swagger_fake_view", False):
            return self.model.unscoped.none()
        rows = self.model.objects.visible_to(self.actor)
        return rows.select_related(*self.related) if self.related else rows

    def get_object(self) -> ModelT:
        item = get_object_or_404(self.get_queryset(), pk=self.kwargs["pk"])
        if self.request.method not in SAFE_METHODS and not self.model.objects.editable_by(self.actor).contains(item):
            raise Forbidden("shared", "This is shared with all customers, and only staff can change it.")
        return item

    def filtered(self) -> models.QuerySet[ModelT]:
        asked = self.request.query_params
        return self.get_queryset().filter(
            **{field: asked[name] for name, field in self.filters.items() if name in asked}
        )

    def list(self, request: Request) -> Response:
        page = self.paginate_queryset(self.filtered()) or []
        return self.get_paginated_response([self.present(item).model_dump(mode="json") for item in page])

    def retrieve(self, request: Request, pk: str) -> Response:
        return answer(self.present(self.get_object()))


class Collection(ReadOnlyCollection[ModelT]):
    document: ClassVar[type[Options]]

    def save(self, document: Any, item: ModelT | None) -> ModelT:
        raise NotImplementedError

    def delete_item(self, item: ModelT) -> None:
        raise NotImplementedError

    def patch_item(self, item: ModelT, changes: dict[str, Any]) -> ModelT:
        current = self.document.model_validate(item, from_attributes=True).as_json()
        return self.save(self.document.parse(current | changes), item)

    @property
    def is_upsert(self) -> bool:
        return Upsert.parse({"upsert": self.request.query_params.get("upsert", False)}).upsert

    def matches(self, document: Any, rows: models.QuerySet[ModelT], customer_id: str) -> models.QuerySet[ModelT]:
        """Those that an upsert takes for the same as the document."""
        return rows.filter(customer=customer_id, name=document.name)

    def create(self, request: Request) -> Response:
        document = self.document.parse(json_object(request))
        if not self.is_upsert:
            return answer(self.present(self.save(document, None)), 201)
        owner = owner_for(self.actor, getattr(document, "customer_id", None))
        with transaction.atomic():
            known = the_one(self.matches(document, self.model.objects.editable_by(self.actor), owner.id), owner)
            return answer(self.present(self.save(document, known)), 200 if known else 201)

    def partial_update(self, request: Request, pk: str) -> Response:
        changes = json_object(request)
        with transaction.atomic():
            item = self.get_object()
            item.lock()
            return answer(self.present(self.patch_item(item, changes)))

    def destroy(self, request: Request, pk: str) -> Response:
        self.delete_item(self.get_object())
        return Response(status=204)


def json_object(request: Request) -> dict[str, Any]:
    return storable_object(json_body(request))


def documented(noun: str, plural: str = "", patch: type[Options] | None = None) -> Callable[[ViewT], ViewT]:
    """Describe a collection's standard calls in the OpenAPI document."""

    def decorate(view: Any) -> Any:
        filters = [OpenApiParameter(name) for name in view.filters]
        calls = {
            "list": extend_schema(
                summary=f"List {plural or noun + 's'}", parameters=filters, responses=replies(200, view.resource)
            ),
            "retrieve": extend_schema(summary=f"Get one {noun}", responses=replies(200, view.resource)),
        }
        if issubclass(view, Collection):
            calls |= {
                "create": extend_schema(
                    summary=f"Create one {noun}",
                    parameters=[UPSERT],
                    request=view.document,
                    responses={200: view.resource} | replies(201, view.resource),
                ),
                "partial_update": extend_schema(
                    summary=f"Change one {noun}",
                    description="Each field that is sent replaces the old one.",
                    request=_all_optional(patch or view.document),
                    responses=replies(200, view.resource),
                ),
                "destroy": extend_schema(summary=f"Delete one {noun}", responses=replies(204, None)),
            }
        return extend_schema_view(**calls)(view)

    return decorate


def _all_optional(model: type[Options]) -> type[Options]:
    fields: dict[str, Any] = {name: (field.annotation, None) for name, field in model.model_fields.items()}
    return create_model(f"{model.__name__}Changes", __base__=Options, **fields)
