"""Reading one item of a `layers` list: its kind and its arguments."""

import re
from collections.abc import Collection, Mapping

from archspec.language.diagnostics import Place, Problem, Report, shorten
from archspec.language.entries import Block, Entry
from archspec.language.names import COMMON_KEYS
from archspec.language.tree import Yaml
from archspec.language.validation import Invalid, unknown_key, validate
from archspec.layers.kinds import KINDS, main_argument
from archspec.layers.spelling import bare, suggest

STRUCTURES = {"seq": ("layers",), "reuse": ("layer",)}
_EXAMPLE = "write a layer as - conv: {out: 6, kernel: 5}"
# What people write as a layer although it is none, and what to do instead.
_NO_KINDS = {
    "input inputlayer": "give the input's shape above layers, as in input: [1, 28, 28]",
    "output": "the last layer is the output, as in - fc: 10",
    "activation": "write the activation's own name, as in - relu",
    "repeat": "to repeat layers, write seq: {repeat: 3, layers: [...]}",
    "train": "train is a section: start its line at the margin, without a dash",
    "block": "call a block by its own name, as a kind is",
    "residual skip shortcut": "add a block's input to its result with add: [prev, input]",
    "instancenorm": "use groupnorm, with as many groups as there are channels",
    "separableconv": "use conv: {groups: depthwise}, then a conv with kernel: 1",
    "rnn simplernn lstm gru bidirectional embedding attention multiheadattention transformer": (
        "there are no recurrent, attention or embedding layers"
    ),
}


class Vocabulary:
    """The kinds and blocks that a spec can call, with its `defaults`."""

    def __init__(
        self, blocks: Mapping[str, Block], variables: Collection[str], report: Report
    ) -> None:
        self.blocks, self.report = blocks, report
        self.names = {*variables, *(name for block in blocks.values() for name in block.params)}
        self.defaults: dict[str, Yaml] = {}
        self.entries_read = 0

    def kind_of(self, word: str, place: Place) -> str:
        if word in self.blocks:
            return word
        if word.lower() in KINDS or word.lower() in STRUCTURES:
            return word.lower()
        raise Problem(
            "unknown-kind", f"{shorten(word)} is no kind or block", self._hint(word), place
        )

    def _hint(self, word: str) -> str:
        head, rest = re.match(r"-? *([\w.]*)[\s:=(]*(.*?)\)?$", word, re.DOTALL).groups()  # type: ignore[union-attr]
        meant = suggest(head, [*self.blocks, *STRUCTURES, *KINDS])
        if word.startswith("$"):
            return "a kind cannot be a var; for an activation, write activation: " + shorten(word)
        for words, advice in _NO_KINDS.items():
            if bare(head) in words.split() and meant not in self.blocks:
                return advice
        if meant and re.fullmatch(rf"{re.escape(meant)}_?\d+", word):
            return f"write {meant}, and call it that with name: {shorten(word)}"
        if meant and rest and (bare(head) == meant or "(" in word or ":" in word):
            example = KINDS[meant].example if meant in KINDS else "{...}"
            arguments = rest if re.fullmatch(r"[\d.]+|[{\[].*[\]}]", rest) else example
            usage = f"{meant}: {shorten(arguments)}" if arguments else meant
            return f"write a kind, a colon, a space and its arguments: {usage}"
        meant = suggest(word, [*self.blocks, *STRUCTURES, *KINDS]) or meant
        return f"did you mean {meant}?" if meant else f"the kinds are {', '.join(KINDS)}"

    def keys_of(self, kind: str) -> Collection[str]:
        if kind in self.blocks:
            return self.blocks[kind].params
        return STRUCTURES.get(kind) or KINDS[kind].model_fields

    def arguments_of(self, kind: str, given: Yaml) -> Yaml:
        """The arguments as a mapping, where a bare value fills the main one."""
        if given.is_mapping:
            return given
        if given.data is None:
            return Yaml({}, given.place)
        main = main_argument(KINDS[kind]) if kind in KINDS else next(iter(self.keys_of(kind)), None)
        if main is None:
            message = f"{kind} takes no bare value, but has {given.describe()}"
            hint = f"write just - {kind}: sizes are worked out for you"
            raise Problem("bad-value", message, hint, given.place)
        if given.is_list and given.data and given.data[0].is_mapping and kind != "seq":
            hint = "remove the dashes before the arguments"
            raise Problem("bad-layer", f"the arguments of {kind} are a list", hint, given.place)
        return Yaml({main: given}, given.place, "", {main: given.place})

    def known_part(self, kind: str, arguments: Yaml, common: Collection[str] = ()) -> Yaml:
        """The arguments that `kind` has; the others, apart from `common`, are reported."""
        known = self.keys_of(kind)
        strangers = [key for key in arguments.data if key not in known]
        for key in strangers:
            if key not in common:
                place = arguments.key_places[key]
                found = unknown_key(key, kind, [*known, *common], place)
                if "from" in arguments.data and arguments.data[key].data is None:
                    pair = f"[{arguments.data['from'].describe()}, {shorten(key)}]"
                    found = found._replace(hint=f"lists take square brackets: from: {pair}")
                self.report.add(found)
        return arguments.without(*strangers) if strangers else arguments

    def read_defaults(self, defaults: Yaml) -> None:
        for word, given in defaults.data.items():
            if word not in self.blocks and word in KINDS["conv"].model_fields:
                message = f"defaults go by kind, but {word} is an argument"
                hint = f"write defaults: {{conv: {{{word}: {given.describe()}}}}}"
                self.report.error("unknown-kind", message, hint, defaults.key_places[word])
                continue
            try:
                kind = self.kind_of(word, defaults.key_places[word])
                self.defaults[kind] = self.known_part(kind, self.arguments_of(kind, given))
            except Problem as problem:
                self.report.add(problem.diagnostic)

    def read_entry(self, item: Yaml) -> tuple[Entry, Yaml]:
        """An entry that is not yet named or wired, and all that was typed for it."""
        given = place = None
        try:
            word, place, given = self._split(item)
            kind = self.kind_of(word, place)
            typed = self.arguments_of(kind, given)
        except Problem as problem:
            self.report.add(problem.diagnostic)
            nothing = Yaml({}, item.place)
            typed = next((v for v in (given, item) if v and v.is_mapping), nothing)
            return Entry("unknown", place or item.place, nothing, broken=True), typed
        own = self.known_part(kind, typed, COMMON_KEYS)
        arguments = self.defaults[kind].overlaid(own) if kind in self.defaults else own
        entry = Entry(kind, place, arguments, layer_class=KINDS.get(kind))
        entry.broken = any(key not in own.data and key not in COMMON_KEYS for key in typed.data)
        if typed is not own:
            self._read_control(entry, typed)
        self._check_arguments(entry)
        return entry, typed

    def _split(self, item: Yaml) -> tuple[str, Place, Yaml]:
        if isinstance(item.data, str):
            return item.text, item.place, Yaml(None, item.place)
        if not item.is_mapping or not item.data:
            raise Problem("bad-layer", f"this layer is {item.describe()}", _EXAMPLE, item.place)
        word, *others = item.data
        if not others:
            return word, item.key_places[word], item.data[word]
        for label in ("type", "kind", "layer", "op", "class_name", "class"):
            if (named := item.get(label)) and named.is_scalar:
                meant = suggest(named.text, [*self.blocks, *KINDS]) or "conv"
                hint = f"make the kind the key, with its arguments under it: - {meant}: {{...}}"
                message = f"a layer has no {label} key"
                raise Problem("bad-layer", message, hint, item.key_places[label])
        kinds = [key for key in item.data if key.lower() in KINDS or key in self.blocks]
        if len(kinds) > 1 and item.data[word].data is not None:
            message, hint = f"{kinds[1]} has no dash of its own", f"write - {kinds[1]}: ..."
            raise Problem("bad-layer", message, hint, item.key_places[kinds[1]])
        kind = kinds[0] if kinds else word
        if kind == "repeat":
            raise Problem("bad-layer", "this layer has no kind", _NO_KINDS[kind], item.place)
        stray = next(key for key in item.data if key != kind)
        hint = f"indent the arguments deeper than {shorten(kind)}, or put them all in its braces"
        own = item.data[kind]
        if kinds or own.data is None:
            known = self.kind_of(kind, item.place) if kinds else kind
            together = self.arguments_of(known, own).overlaid(item.without(kind))
            hint += f": {shorten(kind)}: {together.describe()}"
        message = f"{shorten(stray)} is beside {shorten(kind)}, not under it: wrong indentation"
        raise Problem("bad-layer", message, hint, item.key_places[stray])

    def _read_control(self, entry: Entry, typed: Yaml) -> None:
        entry.repeat, entry.condition = typed.data.get("repeat"), typed.data.get("if")
        first = typed.data.get("first")
        if first is None:
            return
        place = typed.key_places["first"]
        if not first.is_mapping or entry.kind in STRUCTURES or "like" in first.data:
            hint = "give a layer or a block call the arguments to change: first: {stride: 2}"
            self.report.error("bad-value", f"first cannot be {first.describe()} here", hint, place)
        elif entry.repeat is None:
            hint = "add repeat, or move these arguments out of first"
            self.report.error("missing-key", "first has no meaning without repeat", hint, place)
        else:
            known = self.known_part(entry.kind, first)
            entry.first = entry.arguments.overlaid(known)
            entry.broken |= known is not first
            return
        entry.broken = True

    def _check_arguments(self, entry: Entry) -> None:
        """Check what needs no call, so that a layer which never runs is checked too."""
        if entry.layer_class is None:
            block = self.blocks.get(entry.kind)
            params = block.params if block else dict.fromkeys(STRUCTURES[entry.kind])
            given = {k for k, v in entry.arguments.data.items() if block or v.data is not None}
            missing = [key for key, value in params.items() if value is None and key not in given]
            if missing and not entry.broken:
                message = f"{entry.kind} needs {' and '.join(missing)}"
                hint = f"write {entry.kind}: {{{', '.join(f'{key}: ...' for key in missing)}}}"
                self.report.error("missing-key", message, hint, entry.place)
                entry.broken = True
        elif not entry.arguments.dynamic:
            arguments = entry.arguments
            try:
                about = (arguments, entry.kind, entry.place, self.names)
                entry.layer = validate(entry.layer_class, arguments.plain(), *about)
            except Invalid as invalid:
                for diagnostic in invalid.diagnostics:
                    # What seems missing after a misspelt key is no second error.
                    if not (entry.broken and diagnostic.code == "missing-key"):
                        self.report.add(diagnostic)
                entry.broken = True
