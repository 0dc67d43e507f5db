"""The graph for networkx."""

import networkx

from archspec.compiler.graph import Graph


def to_digraph(graph: Graph) -> "networkx.DiGraph[str]":
    digraph: networkx.DiGraph[str] = networkx.DiGraph(name=graph.name)
    for node in (*graph.inputs, *graph.nodes):
        facts = {"kind": node.kind, "shape": node.shape, "params": node.params, "macs": node.macs}
        digraph.add_node(node.name, **facts, is_output=node in graph.outputs)
        for source in node.inputs:
            digraph.add_edge(source.name, node.name, shape=source.shape)
    return digraph
