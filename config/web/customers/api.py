from config.access.customers import CustomerDocument, delete_customer, save_customer
from config.access.models import Customer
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

    def save(self, document: CustomerDocument, item: Customer | None) -> Customer:
        return save_customer(self.actor, document, item)

    def delete_item(self, item: Customer) -> None:
        delete_customer(self.actor, item)
