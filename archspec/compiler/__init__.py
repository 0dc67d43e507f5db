"""From a document to a frozen graph with shapes and costs."""
