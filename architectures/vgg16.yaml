# VGG-16 (Simonyan and Zisserman, 2014): nothing but 3×3 convolutions and pools.
name: VGG-16
input: [3, 224, 224]
vars: {classes: 1000}
defaults:
  # With no batchnorm, the signal fades through 13 layers unless the weights start at this scale.
  conv: {kernel: 3, padding: 1, activation: relu, init: kaiming_normal}
layers:
  - conv: {out: 64, repeat: 2}
  - maxpool: 2                    # 64×112×112
  - conv: {out: 128, repeat: 2}
  - maxpool: 2                    # 128×56×56
  - conv: {out: 256, repeat: 3}
  - maxpool: 2                    # 256×28×28
  - conv: {out: 512, repeat: 3}
  - maxpool: 2                    # 512×14×14
  - conv: {out: 512, repeat: 3}
  - maxpool: 2                    # 512×7×7
  - adaptive_avgpool: 7           # changes nothing at 224×224; lets other sizes use the same weights
  - fc: {out: 4096, activation: relu}
  - dropout: 0.5
  - fc: {out: 4096, activation: relu}
  - dropout: 0.5
  - fc: $classes
weight_names:                     # ours: torchvision's, which counts the ReLUs and pools too
  conv1.$i: features.$i*2
  conv2.$i: features.$i*2+5
  conv3.$i: features.$i*2+10
  conv4.$i: features.$i*2+17
  conv5.$i: features.$i*2+24
  fc1: classifier.0
  fc2: classifier.3
  fc3: classifier.6
