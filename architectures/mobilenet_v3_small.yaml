# MobileNetV3-Small (Howard and others, 2019): MobileNetV2's blocks with gates, sized by a search.
name: MobileNetV3-Small
input: [3, 224, 224]
vars: {classes: 1000}
defaults:
  conv: {kernel: 1, bias: false}
  batchnorm: {eps: 1e-3, momentum: 0.01}
blocks:
  squeeze_excite:                 # weighs each channel by a gate computed from the whole map
    layers:
      - global_avgpool
      - conv: {name: fc1, out: round8($in // 4), bias: true, activation: relu}
      - conv: {name: fc2, out: $in, bias: true, activation: hardsigmoid}
      - mul: [input, fc2]
  inverted:                       # widens, filters each channel on its own, and narrows again
    params: {hidden, out, kernel: 5, stride: 1, gated: true, activation: hardswish}
    layers:
      - seq:
          name: expand
          if: $hidden != $in
          layers: [{conv: $hidden}, {batchnorm: {activation: $activation}}]
      - seq:
          name: depthwise
          layers:
            - conv: {groups: depthwise, kernel: $kernel, stride: $stride, padding: $kernel // 2}
            - batchnorm: {activation: $activation}
      - squeeze_excite: {name: gate, if: $gated}
      - seq: {name: project, layers: [{conv: $out}, batchnorm]}
      - add: {from: [project, input], if: $stride == 1 and $in == $out}
layers:
  - conv: {out: 16, kernel: 3, stride: 2, padding: 1}
  - batchnorm: {activation: hardswish}
  - seq:
      name: blocks
      layers:
        - inverted: {hidden: 16, out: 16, stride: 2, kernel: 3, activation: relu}  # 56×56
        - inverted: {hidden: 72, out: 24, stride: 2, kernel: 3, activation: relu, gated: false}
        - inverted: {hidden: 88, out: 24, kernel: 3, activation: relu, gated: false}
        - inverted: {hidden: 96, out: 40, stride: 2}                               # 14×14
        - inverted: {hidden: 240, out: 40}
        - inverted: {hidden: 240, out: 40}
        - inverted: {hidden: 120, out: 48}
        - inverted: {hidden: 144, out: 48}
        - inverted: {hidden: 288, out: 96, stride: 2}                              # 7×7
        - inverted: {hidden: 576, out: 96}
        - inverted: {hidden: 576, out: 96}
  - conv: 576
  - batchnorm: {activation: hardswish}
  - global_avgpool
  - fc: {out: 1024, activation: hardswish}
  - dropout: 0.2
  - fc: $classes
weight_names:                     # ours: torchvision's, whose numbers shift where a part is missing
  conv1: features.0.0
  bn1: features.0.1
  blocks.$i: features.$i+1
  blocks.0.depthwise: features.1.block.0
  blocks.0.gate: features.1.block.1
  blocks.0.project: features.1.block.2
  blocks.1.project: features.2.block.2
  blocks.2.project: features.3.block.2
  conv2: features.12.0
  bn2: features.12.1
  fc1: classifier.0
  fc2: classifier.3
  "*.expand": "*.block.0"
  "*.depthwise": "*.block.1"
  "*.gate": "*.block.2"
  "*.project": "*.block.3"
