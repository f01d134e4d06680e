from django.db.models import QuerySet

from config.access.customers import CustomerDocument, delete_customer, save_customer
from config.access.models import Customer
from config.core.errors import Invalid
from config.web.api.collections import Collection, Resource, documented


class CustomerResource(Resource):
    name: str
    external_id: str
    timezone: str


@documented("customer")
class Customers(Collection[Customer]):
    model = Customer
    document = CustomerDocument
    resource = CustomerResource
    filters = {"externalId": "external_id"}

    def matches(self, document: CustomerDocument, rows: QuerySet[Customer], customer_id: str) -> QuerySet[Customer]:
        if not document.external_id:
            raise Invalid.at("externalId", "An upsert finds the customer by this, so it is required.")
        return rows.filter(external_id=document.external_id)

    def save(self, document: CustomerDocument, item: Customer | None) -> Customer:
        return save_customer(self.actor, document, item)

    def delete_item(self, item: Customer) -> None:
        delete_customer(self.actor, item)
