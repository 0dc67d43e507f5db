"""Bounds on a spec, far above real use, so that any text is answered quickly."""

MAX_BYTES = 2_000_000
MAX_VALUES = 300_000  # in the YAML, with aliases expanded
MAX_LAYERS = 50_000  # with blocks and repetitions expanded
MAX_NESTING = 50  # of YAML, of block calls and of expressions
MAX_EXPRESSION_LENGTH = 500
MAX_NUMBER = 10**18  # in an expression
MAX_RESULT_VALUES = 10_000  # in a list that expressions build
MAX_TENSOR_VALUES = 2**63 - 1  # PyTorch counts in 64 bits
MAX_NAMES = 1000  # vars, blocks, inputs, or parameters of one block
MAX_NAME_LENGTH = 100
MAX_ERRORS = 100
