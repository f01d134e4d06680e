import pytest

from config.core.errors import Invalid
from pipelines.dialects.mapped import MappedPipeline
from pipelines.engine.definition import Definition
from pipelines.engine.steps.load import LoadOptions

FILTERS = [{"column": "Kind", "operator": "formula", "value": "value = 'sale' AND Qty > 0"}]
MAPPINGS = [
    {"source": "First", "target": "name", "transformations": [{"type": "join", "columns": ["Last"]}]},
    {"target": "total", "transformations": [{"type": "formula", "expression": '"Qty" * "Price"'}]},
]


@pytest.fixture
def document(api, acme):
    return {
        "name": "Orders",
        "inputConnectorId": api.connector("input", "manual", customerId=acme().customer.pk),
        "outputConnectorId": api.connector("output", "sqlite", shared=True),
        "tdmId": api.tdm([{"key": "name"}, {"key": "total", "type": "decimal"}], shared=True),
        "mappings": MAPPINGS,
        "filters": FILTERS,
    }


def test_the_document_and_its_definition_survive_being_stored(document, acme):
    pipeline = MappedPipeline.parse(document | {"developerMode": True, "templateId": "t"})
    translation = pipeline.translate(acme())
    assert pipeline.used_columns == ["First", "Last", "Qty", "Price", "Kind"]
    assert (translation.document["mappings"], translation.document["filters"]) == (MAPPINGS, FILTERS)
    assert Definition.parse(translation.definition.as_json()) == translation.definition


def test_a_customer_may_choose_a_shared_table_only_as_a_template_fixed_it(document, acme):
    pipeline = MappedPipeline.parse(document | {"destination": {"tableName": "sales", "mode": "replace"}})
    with pytest.raises(Invalid, match="only staff choose"):
        pipeline.translate(acme())
    (load,) = pipeline.translate(acme(destination_is_trusted=True)).definition.options_of(LoadOptions).values()
    assert (load.table_name, load.mode, load.customer_column) == ("sales", "replace", "customer_id")


@pytest.mark.parametrize(
    ("change", "path"),
    [
        ({"mappings": []}, "mappings"),
        ({"mappings": [{"source": "a", "target": "nmae"}]}, "mappings[0].target"),
        ({"mappings": [MAPPINGS[0]] * 2}, "mappings[1].target"),
        ({"mappings": [{"source": "a", "target": "name", "format": "%d"}]}, "mappings[0].format"),
        ({"destination": {"mode": "upsert"}}, "destination"),
        ({"destination": {"keyFields": ["id"]}}, "destination.keyFields"),
        ({"destination": {"customerColumn": "Name"}}, "destination.customerColumn"),
        ({"filters": [{"operator": "formula", "value": "1 +"}]}, "filters[0]"),
    ],
)
def test_a_fault_is_named_at_its_place(document, acme, change, path):
    with pytest.raises(Invalid) as refusal:
        MappedPipeline.parse(document | change).translate(acme(destination_is_trusted=True))
    assert [fault.path for fault in refusal.value.faults] == [path]
