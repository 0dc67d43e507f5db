"""A network's picture, in any of the file formats."""

from collections.abc import Sequence
from pathlib import Path

from archspec.compiler.spec import Spec
from archspec.errors import ArchspecError
from archspec.files import write_file
from archspec.views.pictures.boxes import Panel
from archspec.views.pictures.captions import plural
from archspec.views.pictures.engine import to_bytes
from archspec.views.pictures.folding import Diagram, diagrams
from archspec.views.pictures.frame import LEAST_SCALE, SLIDE, Frame, Key
from archspec.views.pictures.graph_style import draw_graph
from archspec.views.pictures.lanes import TooTangled
from archspec.views.pictures.lettering import clipped, format_count
from archspec.views.pictures.options import Options
from archspec.views.pictures.page import to_page
from archspec.views.pictures.painter import MEASURES, Painter
from archspec.views.pictures.svg import to_svg
from archspec.views.pictures.theme import FAMILIES
from archspec.views.pictures.volumes import draw_volumes
from archspec.views.rows import table_rows

FORMATS = ("svg", "png", "pdf", "dot", "html")
_SMALL = {"graph": 14, "volumes": 34}  # networks of up to so many boxes are not folded
_LARGEST_PNG = 32767  # cairo's limit on each side


def format_of(path: Path, formats: Sequence[str] = FORMATS) -> str:
    """By the file's ending, which is also why a picture cannot replace a .yaml file."""
    form = path.suffix.lower()[1:]
    if form not in formats:
        endings = ", ".join(f".{known}" for known in formats)
        raise ArchspecError(f"cannot write a picture to {path}", f"end the name with {endings}")
    return form


def refuse_to_replace(path: Path, source: Path | None) -> None:
    """A spec may have any name, and a link may lead to one."""
    leads_to_spec = path.resolve().suffix.lower() in (".yaml", ".yml")
    if leads_to_spec or (source and path.exists() and source.exists() and path.samefile(source)):
        raise ArchspecError(f"the picture would overwrite {path}", "choose another file with -o")


class Picture:
    """The most detailed drawing of a network that fits a slide. A notebook shows it by itself."""

    def __init__(self, spec: Spec, options: Options) -> None:
        self._spec, self._options, graph = spec, options, spec.graph
        drawn: Panel | None = None
        for diagram in diagrams(graph, options.depth, _SMALL[options.style]):
            if options.style == "volumes":
                diagram = Diagram(diagram.backbone)
                if diagram.backbone is drawn:
                    continue
                drawn = diagram.backbone
            self._diagram, self._painter = diagram, Painter(diagram, options)
            frame = self._frame()
            try:
                if options.style == "volumes":
                    body = draw_volumes(graph, diagram.backbone, self._painter, frame)
                else:
                    body = draw_graph(diagram, self._painter, frame, options.direction)
            except TooTangled:
                if options.depth:
                    raise
                continue
            self.scene = frame.around(body)
            if frame.scale(body.width, body.height) >= LEAST_SCALE:
                break

    @property
    def fits_slide(self) -> bool:
        return self.scene.width <= SLIDE[0] and self.scene.height <= SLIDE[1]

    def _frame(self) -> Frame:
        graph, errors = self._spec.graph, self._spec.errors
        facts = ["drawn as far as the shapes are known"]
        if all(node.is_known for node in graph.nodes):
            facts = [plural(len(graph.nodes), "layer"), plural(graph.params, "parameter")]
            facts.append(f"{format_count(graph.macs)} MACs")
        lines = [f"line {error.place.line}: {clipped(error.message, 240)}" for error in errors[:3]]
        lines += [f"and {plural(len(errors) - 3, 'more error')}"] * (len(errors) > 3)
        return Frame(self._painter.theme, graph.name, " · ".join(facts), self._keys(), lines)

    def _keys(self) -> list[Key]:
        painter, theme, boxes = self._painter, self._painter.theme, self._diagram.boxes
        if painter.measure:
            unit = MEASURES[painter.measure]
            keys = [
                Key(
                    f"{format_count(round(painter.most * share))} {unit}",
                    theme.heat(share),
                    theme.line,
                )
                for share in (0, 0.5, 1)
            ]
        else:
            shown = {box.family for box in boxes}
            if self._options.style == "graph":
                shown |= {s.family for box in boxes if box.role == "layer" for s in box.strips}
            keys = [
                Key(word, theme.fill(family), theme.border(family))
                for family, (word, _, _) in FAMILIES.items()
                if family in shown
            ]
        if any(box.optional for box in boxes):
            keys.append(Key("not in every call", theme.paper, theme.line, dashed=True))
        return keys + [Key(self._diagram.note)] * bool(self._diagram.note)

    def render(self, form: str) -> bytes:
        """The content of a file in one of FORMATS."""
        graph, options = self._spec.graph, self._options
        if form == "dot":
            if options.style != "graph":
                raise ArchspecError("volumes cannot be written as DOT", "use .svg, .png or .pdf")
            from archspec.views.pictures.dot import to_dot  # its library is slow to import

            return to_dot(self._diagram, self._painter, graph.name, options.direction).encode()
        if form == "png" and max(self.scene.width, self.scene.height) > _LARGEST_PNG:
            raise ArchspecError("the picture is too large for PNG", "use .svg, or a smaller depth")
        if form in ("png", "pdf"):
            return to_bytes(self.scene, form)
        text = to_svg(self.scene, graph.name)
        if form == "html":
            rows, errors = table_rows(graph, options.depth), self._spec.errors
            text = to_page(graph, text, self._diagram.boxes, rows, errors, options.colours)
        return text.encode()

    def save(self, path: str | Path) -> None:
        target = Path(path).expanduser()
        form = format_of(target)
        refuse_to_replace(target, self._spec.path)
        write_file(target, self.render(form))

    def _repr_html_(self) -> str:
        """Shrinks to the width of the notebook, which plain SVG output does not."""
        svg = self.render("svg").decode()
        return svg.replace("<svg ", '<svg style="max-width:min(100%,60rem);height:auto" ', 1)

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()
