from config.core.options import Options
from connectors.kinds.base import Kind, kinds


@kinds.register("manual")
class Manual(Kind[Options]):
    label = "File upload"
    description = "People or programs upload a file. Each upload starts the connector's pipelines."
    directions = ("input",)
