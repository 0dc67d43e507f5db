"""Pictures of a network: what to show, where to put it, and the file formats."""
