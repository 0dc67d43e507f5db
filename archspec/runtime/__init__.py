"""Live PyTorch modules and their weights."""
