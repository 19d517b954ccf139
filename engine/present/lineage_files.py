"""A lineage graph as a file: GraphML, node-link JSON or an SVG picture.

`import trisect` loads this module, so networkx and the templates are imported only when a file is written.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from trisect.engine.files.output import write_file
from trisect.engine.present.display_text import plain

if TYPE_CHECKING:
    from trisect.projections.lineage import Graph


def write_lineage(graph: "Graph", to: str | os.PathLike[str]) -> None:
    """Write a lineage graph to a file, in the format that the file's name gives.

    The file is written whole or not at all, and only its owner can read it.

    Parameters
    ----------
    graph : networkx.DiGraph
        A graph from `View.lineage`.
    to : str or path-like
        The file to create or replace. Its name ends in `.graphml`, in `.json` for networkx's node-link form, or in
        `.svg` for a picture. GraphML and JSON hold the whole graph. The picture of a large graph shows a part, and
        says what it left out.

    Raises
    ------
    InvalidInput
        If the name has another ending, if the file is a database, or if it cannot be written.

    Examples
    --------
    >>> import json, pathlib, tempfile
    >>> import trisect
    >>> with trisect.create(":memory:", {"attributes": ["region"], "targets": ["fraud"]}) as engine:
    ...     receipt = engine.append({"type": "opened", "case": "c1", "values": {"region": "north"}})
    ...     graph = engine.lineage("c1")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "c1.json")
    ...     trisect.write_lineage(graph, path)
    ...     written = json.loads(path.read_text())
    >>> [node["kind"] for node in written["nodes"]]
    ['event', 'state', 'block', 'decision']
    """
    formats = {".graphml": _graphml, ".json": _json, ".svg": _svg}
    # Each format is a generator, so nothing is rendered for a name that `write_file` refuses.
    render = formats.get(Path(to).suffix.lower(), _graphml)
    write_file(to, render(graph), tuple(formats))


def node_link(graph: "Graph") -> dict[str, object]:
    """The graph as plain data, in networkx's node-link form."""
    import networkx as nx

    data: dict[str, object] = nx.node_link_data(graph, edges="edges")
    return data


def _json(graph: "Graph") -> Iterator[str]:
    yield json.dumps(node_link(graph), indent=1) + "\n"


def _svg(graph: "Graph") -> Iterator[str]:
    from trisect.engine.present.picture import picture

    yield picture(graph)


def _graphml(graph: "Graph") -> Iterator[str]:
    """XML cannot hold control codes at all, so ids and attributes are escaped in a copy of the graph."""
    import networkx as nx

    escaped = nx.relabel_nodes(graph, _escaped_id)
    for _, attributes in escaped.nodes(data=True):
        _escape_values(attributes)
    for _, _, attributes in escaped.edges(data=True):
        _escape_values(attributes)
    yield '<?xml version="1.0" encoding="utf-8"?>\n'
    for line in nx.generate_graphml(escaped):
        yield line + "\n"


def _escaped_id(name: str) -> str:
    """Backslashes are doubled first, or an id with a control code could become equal to one that spells it out."""
    return plain(name.replace("\\", "\\\\"))


def _escape_values(attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        if isinstance(value, str):
            attributes[name] = plain(value)
