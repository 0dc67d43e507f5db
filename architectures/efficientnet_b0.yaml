# EfficientNet-B0 (Tan and Le, 2019): MobileNetV2's blocks with gates, SiLU and stochastic depth.
name: EfficientNet-B0
input: [3, 224, 224]
vars: {classes: 1000, drop: 0.2}  # the chance of skipping a block grows with depth, towards `drop`
defaults:
  conv: {kernel: 1, bias: false}
  batchnorm: {activation: silu}
blocks:
  squeeze_excite:                 # weighs each channel by a gate computed from the whole map
    params: {hidden}
    layers:
      - global_avgpool
      - conv: {name: fc1, out: $hidden, bias: true, activation: silu}
      - conv: {name: fc2, out: $in, bias: true, activation: sigmoid}
      - mul: [input, fc2]
  mbconv:                         # widens, filters each channel on its own, and narrows again
    params: {out, kernel, index, stride: 1, expansion: 6}
    layers:
      - seq:
          name: expand
          if: $expansion > 1
          layers: [{conv: $in * $expansion}, batchnorm]
      - seq:
          name: depthwise
          layers:
            - conv: {groups: depthwise, kernel: $kernel, stride: $stride, padding: $kernel // 2}
            - batchnorm
      - squeeze_excite: {name: gate, hidden: $in // 4}
      - seq:
          name: project
          layers: [{conv: $out}, {batchnorm: {activation: none}}]
      - drop_path: {p: $drop * $index / 16, if: $stride == 1 and $in == $out}
      - add: {from: [prev, input], if: $stride == 1 and $in == $out}
layers:
  - conv: {out: 32, kernel: 3, stride: 2, padding: 1}
  - batchnorm
  - mbconv: {name: stage1, out: 16, kernel: 3, index: 0, expansion: 1}                          # 112×112
  - mbconv: {name: stage2, out: 24, kernel: 3, index: $i + 1, repeat: 2, first: {stride: 2}}    # 56×56
  - mbconv: {name: stage3, out: 40, kernel: 5, index: $i + 3, repeat: 2, first: {stride: 2}}    # 28×28
  - mbconv: {name: stage4, out: 80, kernel: 3, index: $i + 5, repeat: 3, first: {stride: 2}}    # 14×14
  - mbconv: {name: stage5, out: 112, kernel: 5, index: $i + 8, repeat: 3}
  - mbconv: {name: stage6, out: 192, kernel: 5, index: $i + 11, repeat: 4, first: {stride: 2}}  # 7×7
  - mbconv: {name: stage7, out: 320, kernel: 3, index: 15}
  - conv: 1280
  - batchnorm
  - global_avgpool
  - dropout: 0.2
  - fc: {name: fc, out: $classes}
weight_names:                     # ours: torchvision's
  conv1: features.0.0
  bn1: features.0.1
  stage1.depthwise: features.1.0.block.0
  stage1.gate: features.1.0.block.1
  stage1.project: features.1.0.block.2
  stage2: features.2
  stage3: features.3
  stage4: features.4
  stage5: features.5
  stage6: features.6
  stage7: features.7.0
  conv2: features.8.0
  bn2: features.8.1
  fc: classifier.1
  "*.expand": "*.block.0"
  "*.depthwise": "*.block.1"
  "*.gate": "*.block.2"
  "*.project": "*.block.3"
