"""Finding the word that was meant: ours for another framework's, or the nearest spelling."""

import re
from collections.abc import Iterable

# Our word, then others' words for it: in lower case, without underscores and without 1d, 2d or 3d.
_OTHER_WORDS = {
    "conv": "convolution convolutional cnn depthwiseconv",
    "conv_transpose": "deconv deconvolution transposedconv convtranspose upconv",
    "fc": "dense linear fullyconnected",
    "maxpool": "pool pooling maxpooling",
    "avgpool": "averagepooling averagepool avgpooling meanpool",
    "global_avgpool": "globalaveragepooling globalaveragepool gap globalpool",
    "global_maxpool": "globalmaxpooling adaptivemaxpool",
    "batchnorm": "batchnormalization batchnormalisation bn norm",
    "layernorm": "layernormalization ln",
    "groupnorm": "groupnormalization gn",
    "lrn": "localresponsenorm localresponsenormalization",
    "silu": "swish",
    "leaky_relu": "lrelu prelu",
    "identity": "linear",
    "drop_path": "stochasticdepth",
    "dropout": "drop",
    "reshape": "view unflatten",
    "shuffle": "channelshuffle",
    "pad": "zeropadding zeropad padding",
    "crop": "cropping",
    "upsample": "upsampling interpolate resize",
    "add": "sum",
    "sub": "subtract",
    "mul": "multiply",
    "concat": "concatenate cat",
    "seq": "sequential",
    "out": "filters numfilters outchannels outfeatures units neurons channels features outputs "
    "output size classes numclasses",
    "kernel": "kernelsize poolsize ksize filtersize size window k f",
    "stride": "strides s",
    "padding": "pad p",
    "dilation": "dilationrate rate",
    "bias": "usebias",
    "activation": "act nonlinearity",
    "init": "kernelinitializer initializer weightinit",
    "trainable": "requiresgrad",
    "ceil": "ceilmode",
    "count_padding": "countincludepad",
    "size": "outputsize",
    "shape": "targetshape",
    "eps": "epsilon",
    "num_groups": "groups",
    "elementwise_affine": "affine",
    "p": "rate prob probability dropprob",
    "slope": "negativeslope alpha",
    "scale": "scalefactor factor",
    "mode": "interpolation",
    "amount": "padding cropping",
    "from": "input inputs source",
    "repeat": "repeats times count n",
    "if": "when",
    "input": "inputshape inputsize shape",
    "layers": "model network architecture net",
    "name": "title",
    "vars": "variables params",
    "params": "parameters args",
    "train": "training",
    "data": "dataset",
    "lr": "learningrate",
    "batch_size": "batch",
    "epochs": "numepochs",
    "kaiming_normal": "henormal he kaiming",
    "kaiming_uniform": "heuniform",
    "xavier_normal": "glorotnormal",
    "xavier_uniform": "glorotuniform glorot xavier",
}


def bare(word: str) -> str:
    """A word without its module, letter case, separators and rank: nn.Conv2d is conv."""
    return re.sub(r"[_\- ]|[123]d", "", word.rpartition(".")[2].lower())


def suggest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` most likely stands for."""
    from difflib import get_close_matches  # only a faulty spec pays for this import

    by_bare = {bare(choice): choice for choice in list(choices)[-500:]}
    wanted = bare(word[:100])
    if wanted in by_bare:
        return by_bare[wanted]
    others = {
        other: choice
        for choice in reversed(by_bare.values())
        for other in _OTHER_WORDS.get(choice, "").split()
    }
    if wanted in others:
        return others[wanted]
    # Others' words are many, so a loose match with one is chance: init is not units, and so out.
    near = get_close_matches(wanted, others, n=1, cutoff=0.8)
    close = get_close_matches(wanted, [*by_bare, *near], n=1, cutoff=0.65)
    return (others | by_bare)[close[0]] if close else None
