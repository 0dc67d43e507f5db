"""What a source file gains when it is exported from a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from archspec.emit.python_text import Brackets, Prefixed, lay_out, render

PYTORCH_LOADER = '''def load_model(weights=WEIGHTS):
    """The trained model, in evaluation mode."""
    model = Model()
    model.load_state_dict(torch.load(weights, weights_only=True))
    return model.eval()'''


def run_constants(weights_name: str, classes: Sequence[str], record: Mapping[str, Any]) -> str:
    """`record` is the preprocessing, as plain values."""
    items = tuple(Prefixed(f"{render(key)}: ", value) for key, value in record.items())
    lines = [
        f"WEIGHTS = Path(__file__).with_name({render(weights_name)})",
        *lay_out(list(classes), "", "CLASSES = "),
        "# The model takes (x - mean) / std, where x is pixels in [0, 1] or numbers as they",
        "# come. The shapes here are channels first.",
        *lay_out(Brackets("{", items, "}"), "", "PREPROCESSING = "),
    ]
    return "\n".join(lines)
