"""Tables and pictures of a graph."""
