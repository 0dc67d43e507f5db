# DenseNet-121 (Huang, Liu, van der Maaten and Weinberger, 2016).
name: DenseNet-121
input: [3, 224, 224]
vars: {classes: 1000, growth: 32}
defaults:
  conv: {bias: false}
  batchnorm: {activation: relu}
blocks:
  dense_layer:                    # reads every channel so far, and appends `growth` new ones
    layers:
      - batchnorm: {name: norm1}
      - conv: {out: $growth * 4, kernel: 1}
      - batchnorm: {name: norm2}
      - conv: {out: $growth, kernel: 3, padding: 1}
      - concat: [input, prev]
  transition:                     # halves the channels and each side
    layers:
      - batchnorm: {name: norm}
      - conv: {name: conv, out: $in // 2, kernel: 1}
      - avgpool: 2
layers:
  - conv: {out: 64, kernel: 7, stride: 2, padding: 3}
  - batchnorm
  - maxpool: {kernel: 3, stride: 2, padding: 1}
  - dense_layer: {name: block1, repeat: 6}    # 64 + 6·32 = 256 channels of 56×56
  - transition
  - dense_layer: {name: block2, repeat: 12}   # 512×28×28
  - transition
  - dense_layer: {name: block3, repeat: 24}   # 1024×14×14
  - transition
  - dense_layer: {name: block4, repeat: 16}   # 1024×7×7
  - batchnorm
  - global_avgpool
  - fc: {name: classifier, out: $classes}
weight_names:                     # ours: torchvision's, which counts layers from 1
  conv1: features.conv0
  bn1: features.norm0
  block1.$i: features.denseblock1.denselayer$i+1
  block2.$i: features.denseblock2.denselayer$i+1
  block3.$i: features.denseblock3.denselayer$i+1
  block4.$i: features.denseblock4.denselayer$i+1
  transition1: features.transition1
  transition2: features.transition2
  transition3: features.transition3
  bn2: features.norm5
