from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request

from config.web.api.collections import Collection, Resource, documented, replies
from tdm.models import Tdm
from tdm.saving import TdmDocument, delete_tdm, save_tdm
from tdm.workbook import blank_workbook


class TdmResource(Resource):
    name: str
    columns: list[dict[str, Any]]
    customer_id: str
    shared: bool


@documented("target data model")
class Tdms(Collection[Tdm]):
    model = Tdm
    document = TdmDocument
    resource = TdmResource
    filters = {"customerId": "customer_id", "name": "name"}

    def save(self, document: TdmDocument, item: Tdm | None) -> Tdm:
        return save_tdm(self.actor, document, item)

    def delete_item(self, item: Tdm) -> None:
        delete_tdm(item)

    @extend_schema(summary="Download a blank workbook to fill in", responses=replies(200, OpenApiTypes.BINARY))
    @action(detail=True)
    def workbook(self, request: Request, pk: str) -> HttpResponseBase:
        return blank_workbook(self.get_object())
