"""Puts each kernel of a step, forward or backward, in the box of the layer that it comes from."""

import dataclasses
from collections import Counter

from paddle_lite_core.drawing.boxes import Box, Row
from paddle_lite_core.drawing.layers import Layers
from paddle_lite_core.primitives import Module, Node

_COMMUNICATION = ("all_reduce", "start_all_reduce", "all_gather", "exchange", "push")
_EPILOGUE = ("bias", "addend", "relu", "gate")
_LONGEST_FORMULA = 4


def boxes_of(layers: Layers, module: Module) -> list[Box]:
    """New boxes, in which the layers of a fused lookup are one."""
    boxes = {box: dataclasses.replace(box, rows=Counter(), inputs=[]) for box in layers.boxes}
    nodes = [node for node in module.nodes if node.is_kernel]

    def homes_of(node: Node) -> list[Box]:
        return [layers.home.get(site.variable, layers.update) for site in node.sites]

    for node in nodes:
        if node.type == "lookup":
            first, *others = homes_of(node)
            for box in others:
                boxes[box] = boxes[first]
    update = boxes.setdefault(layers.update, Box("update", "update"))
    replicas = Box("between replicas", "communication")
    for node in nodes:
        box = replicas if node.type in _COMMUNICATION else boxes[homes_of(node)[-1]]
        box.rows[_row_of(node)] += 1
    for old, box in boxes.items():
        for source in old.inputs:
            box.read(boxes[source])
    if replicas.rows:
        replicas.inputs, update.inputs = update.inputs, [replicas]
    model = [box for box in boxes.values() if box is not update]
    return _in_order([*model, *(box for box in (replicas, update) if box.rows)])


def _in_order(boxes: list[Box]) -> list[Box]:
    """Each once, after its inputs. An arrow that would close a circle is dropped."""
    done: dict[Box, None] = {}
    for start in boxes:
        path = [start]
        while path:
            box = path[-1]
            box.inputs = [source for source in box.inputs if source not in path]
            if waiting := [source for source in box.inputs if source not in done]:
                path.append(waiting[0])
            else:
                done[path.pop()] = None
    return list(done)


def _row_of(node: Node) -> Row:
    text = " + ".join([node.type, *(step for step in _EPILOGUE if node.settings.get(step))])
    if node.type in _COMMUNICATION:
        count = len(node.inputs)
        return Row(f"{text} of {count}" if "all_reduce" in text else text, "communication")
    if node.type == "lookup" and len(node.sites) > 1:
        return Row(f"{len(node.sites)} lookups in one", "fused lookup")
    if node.type == "map":
        steps = node.settings["applies"].split(",")
        text = ", ".join(steps[:_LONGEST_FORMULA]) + (", …" if steps[_LONGEST_FORMULA:] else "")
    return Row(text, "in place" if node.is_in_place else "")
