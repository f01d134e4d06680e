import pytest

from config.access.models import Customer
from pipelines.dialects.base import Resolver


@pytest.fixture
def acme(api):
    """Makes the resolver of a customer who is not staff."""
    customer = Customer.unscoped.get(pk=api.customer("Acme"))
    return lambda **more: Resolver(customer.as_actor, customer, **more)
