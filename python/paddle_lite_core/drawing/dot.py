"""Writes pictures, side by side, in Graphviz's language."""

import html
from collections.abc import Iterator

from paddle_lite_core.drawing.boxes import Box, Mark, fold_repeats, merge_parallel

_FILLS = {"feed": "#ffffff", "layer": "#eef2f7", "communication": "#f3e8ff", "update": "#f1f1ec"}
_INKS: dict[Mark, str] = {
    "": "#1f2937",
    "fused lookup": "#c2410c",
    "in place": "#047857",
    "communication": "#7e22ce",
}
_GREY = "#6b7280"
_MOST_ROWS = 12
_LONGEST_TEXT = 48


def write(pictures: dict[str, list[Box]]) -> str:
    """`pictures` are by title. Their boxes come after their inputs."""
    lines = [
        "digraph {",
        'graph [fontname="Helvetica" ranksep=0.25 nodesep=0.2 newrank=true]',
        'node [fontname="Helvetica" fontsize=10 shape=box style="rounded,filled" color="#9ca3af"'
        " height=0.3]",
        f'edge [color="{_GREY}" arrowsize=0.6]',
    ]
    for number, (title, boxes) in enumerate(pictures.items()):
        lines += [f"subgraph cluster_{number} {{", f"label=<<b>{_text(title)}</b>> color=none"]
        lines += [*_picture(f"p{number}", boxes), "}"]
    return "\n".join([*lines, "}", ""])


def _picture(prefix: str, boxes: list[Box]) -> Iterator[str]:
    blocks = fold_repeats(merge_parallel(boxes))
    drawn = [box for block in blocks for box in block.boxes]
    names = {box: f"{prefix}_{index}" for index, box in enumerate(drawn)}
    for block in blocks:
        if block.repeats > 1:
            yield f"subgraph cluster_{names[block.boxes[0]]} {{"
            yield f'label="{block.repeats} times" labeljust=l style=dashed color="{_GREY}"'
        for box in block.boxes:
            yield f'{names[box]} [fillcolor="{_FILLS[box.kind]}" label=<{_label(box)}>]'
        if block.repeats > 1:
            yield "}"
    for box in drawn:
        yield from (f"{names[source]} -> {names[box]}" for source in box.inputs if source in names)


def _label(box: Box) -> str:
    copies = f" and {box.copies - 1} more" if box.copies > 1 else ""
    lines = [f"<b>{_text(box.title)}{copies}</b>"]
    if box.shape:
        lines.append(f'<font color="{_GREY}">{_text(box.shape)}</font>')
    # Those with a mark are what the picture is for.
    shown = set(sorted(box.rows, key=lambda row: not row.mark)[:_MOST_ROWS])
    for row, count in box.rows.items():
        if row in shown:
            text = _text(row.text) + (" (in place)" if row.mark == "in place" else "")
            times = f" &#215; {count}" if count > 1 else ""
            lines.append(f'<font color="{_INKS[row.mark]}">{text}{times}</font>')
    if rest := sum(count for row, count in box.rows.items() if row not in shown):
        lines.append(f"and {rest} more")
    return "<br/>".join(lines)


def _text(text: str) -> str:
    """Names come from the user. Graphviz gives a backslash a meaning even in an HTML label."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text) or " "
    if len(text) > _LONGEST_TEXT:
        text = f"…{text[-_LONGEST_TEXT:]}"
    return html.escape(text.replace("\\", "\\\\"))
