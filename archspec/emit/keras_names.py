"""The names of the Keras layers that have weights."""

import re

# Keras would not take PyTorch's dots, and underscores could make two names equal.
SEPARATOR = "-"
# What Keras calls the layers and operations that have no name of ours, such as add and add_1.
_AUTOMATIC = re.compile(
    r"(activation|add|subtract|multiply|concatenate|dropout|flatten|reshape|permute|elu|gelu|pad"
    r"|leaky_re_lu|leaky_relu|get_item|swapaxes|ones_like|true_divide|resize|local_response_norm"
    r"|adaptive_average_pooling|copy_padding|\w*(pooling|padding|cropping|sampling|dropout)\dd)(_\d+)?"
)


def name_part(key: str) -> str:
    """One level of a name, in the letters that TensorFlow allows."""
    if not key.isascii():
        key = key.encode("punycode").decode().replace(SEPARATOR, "_")
        return f"xn{SEPARATOR * 2}{key}"
    return key + SEPARATOR if _AUTOMATIC.fullmatch(key) else key


def keras_name(key: str) -> str:
    """For a node's key: layer2.0.conv1 becomes layer2-0-conv1."""
    return SEPARATOR.join(map(name_part, key.split(".")))
