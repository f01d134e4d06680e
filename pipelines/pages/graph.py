"""A definition drawn as a list of steps, with lines in the margin for what flows where."""

from dataclasses import dataclass
from itertools import count

from pipelines.engine.definition import Definition
from pipelines.engine.report import Report, StepFigures
from pipelines.engine.steps.base import steps

ROW_HEIGHT, _LANE_WIDTH = 40, 16


@dataclass(frozen=True)
class Node:
    name: str
    label: str
    inputs: list[str]
    x: int
    y: int
    figures: StepFigures | None


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    lines: list[str]
    """SVG paths."""
    width: int
    height: int


def graph_of(definition: Definition, report: Report | None) -> Graph:
    figures = {step.name: step for step in report.steps} if report else {}
    nodes: dict[str, Node] = {}
    lanes: dict[tuple[str, str], int] = {}  # Of the lines that have begun and not ended.
    lines, widest = [], 0

    def free_lane(*taken: int) -> int:
        return next(x for x in count(_LANE_WIDTH, _LANE_WIDTH) if x not in lanes.values() and x not in taken)

    for place, step in enumerate(definition.steps):
        arriving = {name: lanes.pop((name, step.name)) for name in dict.fromkeys(step.inputs)}
        x, y = min(arriving.values(), default=free_lane()), place * ROW_HEIGHT + ROW_HEIGHT // 2
        node = nodes[step.name] = Node(step.name, steps[step.type].label, step.inputs, x, y, figures.get(step.name))
        lines += [_line(nodes[name], lane, node) for name, lane in arriving.items()]
        for number, consumer in enumerate(later for later in definition.steps if step.name in later.inputs):
            lanes[step.name, consumer.name] = free_lane(x) if number else x
        widest = max(widest, x, *lanes.values())
    return Graph(list(nodes.values()), lines, widest + _LANE_WIDTH, len(nodes) * ROW_HEIGHT)


def _line(start: Node, lane: int, end: Node) -> str:
    half = ROW_HEIGHT // 2
    leaving = f"M{start.x} {start.y}Q{lane} {start.y} {lane} {start.y + half}"
    return f"{leaving}V{end.y - half}Q{lane} {end.y} {end.x} {end.y}"
