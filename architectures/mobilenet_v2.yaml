# MobileNetV2 (Sandler, Howard, Zhu, Zhmoginov and Chen, 2018). `--set width=0.5` gives a thinner one.
name: MobileNetV2
input: [3, 224, 224]
vars: {classes: 1000, width: 1.0}
defaults:
  conv: {kernel: 1, bias: false}
  batchnorm: {activation: relu6}
blocks:
  inverted:                       # widens, filters each channel on its own, and narrows again
    params: {out, stride: 1, expansion: 6}
    layers:
      - seq:
          name: expand
          if: $expansion > 1
          layers: [{conv: $in * $expansion}, batchnorm]
      - seq:
          name: depthwise
          layers: [{conv: {groups: depthwise, kernel: 3, stride: $stride, padding: 1}}, batchnorm]
      - seq:                      # linear: a ReLU would lose too much of so few channels
          name: project
          layers: [{conv: $out}, {batchnorm: {activation: none}}]
      - add: {from: [project, input], if: $stride == 1 and $in == $out}
layers:
  - conv: {out: round8(32 * $width), kernel: 3, stride: 2, padding: 1}
  - batchnorm
  - inverted: {name: stage1, out: round8(16 * $width), expansion: 1}                    # 112×112
  - inverted: {name: stage2, out: round8(24 * $width), repeat: 2, first: {stride: 2}}   # 56×56
  - inverted: {name: stage3, out: round8(32 * $width), repeat: 3, first: {stride: 2}}   # 28×28
  - inverted: {name: stage4, out: round8(64 * $width), repeat: 4, first: {stride: 2}}   # 14×14
  - inverted: {name: stage5, out: round8(96 * $width), repeat: 3}
  - inverted: {name: stage6, out: round8(160 * $width), repeat: 3, first: {stride: 2}}  # 7×7
  - inverted: {name: stage7, out: round8(320 * $width)}
  - conv: round8(1280 * max(1, $width))
  - batchnorm
  - global_avgpool
  - dropout: 0.2
  - fc: {name: fc, out: $classes}
weight_names:                     # ours: torchvision's
  conv1: features.0.0
  bn1: features.0.1
  stage1.depthwise: features.1.conv.0
  stage1.project.$i: features.1.conv.$i+1
  stage2.$i: features.$i+2
  stage3.$i: features.$i+4
  stage4.$i: features.$i+7
  stage5.$i: features.$i+11
  stage6.$i: features.$i+14
  stage7: features.17
  conv2: features.18.0
  bn2: features.18.1
  fc: classifier.1
  "*.expand": "*.conv.0"
  "*.depthwise": "*.conv.1"
  "*.project.$i": "*.conv.$i+2"
