from typing import Any

from config.web.api.collections import Collection, Resource, documented
from pipelines.models import Template
from pipelines.templating.enforcing import TemplateDocument
from pipelines.templating.saving import delete_template, document_of, save_template


class TemplateResource(Resource, TemplateDocument):
    pass


@documented("template")
class Templates(Collection[Template]):
    model = Template
    document = TemplateDocument
    resource = TemplateResource

    def present(self, item: Template) -> Resource:
        return TemplateResource.model_validate(document_of(item) | {"id": item.id, "createdAt": item.created_at})

    def save(self, document: TemplateDocument, item: Template | None) -> Template:
        return save_template(self.actor, document, item)

    def patch_item(self, item: Template, changes: dict[str, Any]) -> Template:
        return self.save(TemplateDocument.parse(document_of(item) | changes), item)

    def delete_item(self, item: Template) -> None:
        delete_template(item)
