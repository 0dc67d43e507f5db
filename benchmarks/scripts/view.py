"""ResNet-50 as an SVG, by torchview."""

import torchview
import torchvision

view = torchview.draw_graph(
    torchvision.models.resnet50(), input_size=(1, 3, 224, 224), device="meta"
)
view.visual_graph.render("torchview", format="svg")
print("null")
