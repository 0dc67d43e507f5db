# ConvNeXt-Tiny (Liu and others, 2022): a ResNet rebuilt with a vision transformer's choices.
name: ConvNeXt-Tiny
input: [3, 224, 224]
vars: {classes: 1000, drop: 0.1}  # the chance of skipping a block grows with depth, up to `drop`
defaults:
  conv: {init: {normal: 0.02}}
  layernorm: {eps: 1e-6}
blocks:
  convnext:                       # mixes positions within each channel, then channels at each position
    params: {index}
    layers:
      - conv: {name: depthwise, groups: depthwise, kernel: 7, padding: 3}
      - layernorm: {name: norm}
      - conv: {name: expand, out: $in * 4, kernel: 1, activation: gelu}
      - conv: {name: project, out: $in, kernel: 1}
      - scale: {name: scale, init: 1e-6}          # so each block starts as nearly the identity
      - drop_path: $drop * $index / 17
      - add: [input, prev]
layers:
  - seq: {name: stem, layers: [{conv: {out: 96, kernel: 4, stride: 4}}, layernorm]}    # 96×56×56
  - convnext: {name: stage1, repeat: 3, index: $i}
  - seq: {name: down1, layers: [layernorm, {conv: {out: 192, kernel: 2, stride: 2}}]}  # 192×28×28
  - convnext: {name: stage2, repeat: 3, index: $i + 3}
  - seq: {name: down2, layers: [layernorm, {conv: {out: 384, kernel: 2, stride: 2}}]}  # 384×14×14
  - convnext: {name: stage3, repeat: 9, index: $i + 6}
  - seq: {name: down3, layers: [layernorm, {conv: {out: 768, kernel: 2, stride: 2}}]}  # 768×7×7
  - convnext: {name: stage4, repeat: 3, index: $i + 15}
  - global_avgpool
  - layernorm: {name: norm}
  - fc: {name: fc, out: $classes}
weight_names:                     # ours: torchvision's, where the 1×1 convolutions are linear layers
  stem: features.0
  stage1: features.1
  down1: features.2
  stage2: features.3
  down2: features.4
  stage3: features.5
  down3: features.6
  stage4: features.7
  norm: classifier.0
  fc: classifier.2
  "*.depthwise": "*.block.0"
  "*.norm": "*.block.2"
  "*.expand": "*.block.3"
  "*.project": "*.block.5"
  "*.scale.weight": "*.layer_scale"
