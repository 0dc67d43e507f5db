"""Reading a spec: YAML with positions, expressions, the document and its diagnostics."""
