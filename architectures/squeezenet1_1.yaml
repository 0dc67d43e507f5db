# SqueezeNet 1.1 (Iandola and others, 2016): AlexNet's accuracy with a fiftieth of its weights.
name: SqueezeNet 1.1
input: [3, 224, 224]
vars: {classes: 1000}
defaults:
  conv: {activation: relu, init: kaiming_uniform}
  maxpool: {stride: 2, ceil: true}
blocks:
  fire:                           # squeezes to few channels, then expands with two kernel sizes
    params: {width}
    layers:
      - conv: {name: squeeze, out: $width, kernel: 1}
      - conv: {name: expand1x1, out: $width * 4, kernel: 1}
      - conv: {name: expand3x3, from: squeeze, out: $width * 4, kernel: 3, padding: 1}
      - concat: [expand1x1, expand3x3]
layers:
  - conv: {out: 64, kernel: 3, stride: 2}
  - maxpool: 3                    # 64×55×55
  - fire: {width: 16, repeat: 2}
  - maxpool: 3                    # 128×27×27
  - fire: {width: 32, repeat: 2}
  - maxpool: 3                    # 256×13×13
  - fire: {width: 48, repeat: 2}
  - fire: {width: 64, repeat: 2}
  - dropout: 0.5
  - conv: {name: classifier, out: $classes, kernel: 1, init: {normal: 0.01}}  # a score at each position
  - global_avgpool
  - flatten
weight_names:                     # ours: torchvision's
  conv1: features.0
  fire1.$i: features.$i+3
  fire2.$i: features.$i+6
  fire3.$i: features.$i+9
  fire4.$i: features.$i+11
  classifier: classifier.1
