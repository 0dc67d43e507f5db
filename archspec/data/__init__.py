"""Data sets, image decoding and batches.

`sources` finds samples and labels; `planning` and `targets` choose a `Preprocessing` record for
them; `reader` applies it; `split` keeps the result or streams it; `batches` feeds the network.
"""

from archspec.data.batches import IGNORE, Batch, Batches
from archspec.data.inputs import load_inputs
from archspec.data.loading import Data, load_data, load_evaluation
from archspec.data.machine import available_memory
from archspec.data.planning import plain_preprocessing
from archspec.data.preprocessing import DataSettings, Preprocessing
from archspec.data.sources import resolve_source
from archspec.data.sources.named import NAMED_SETS
from archspec.data.split import Split

__all__ = [
    "IGNORE",
    "NAMED_SETS",
    "Batch",
    "Batches",
    "Data",
    "DataSettings",
    "Preprocessing",
    "Split",
    "available_memory",
    "load_data",
    "load_evaluation",
    "load_inputs",
    "plain_preprocessing",
    "resolve_source",
]
