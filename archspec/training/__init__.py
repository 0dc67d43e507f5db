"""Training, run folders, evaluation and prediction."""
