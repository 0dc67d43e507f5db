# ResNet-18 for 32×32 pictures: a 3×3 first convolution and no pool, so no detail is lost at once.
name: ResNet-18 for CIFAR
input: [3, 32, 32]
vars: {classes: 10}
defaults: {conv: {bias: false}}   # a batchnorm follows each conv, and has its own shift
blocks:
  basic:                          # two convolutions learn a change, which is added to the input
    params: {width, stride: 1}    # no value: required
    layers:
      - conv: {out: $width, kernel: 3, stride: $stride, padding: 1}
      - batchnorm: {activation: relu}
      - conv: {out: $width, kernel: 3, padding: 1}
      - batchnorm: {name: bn2}
      - seq:                      # the shortcut: the input itself, unless the shape changes
          name: downsample
          from: input
          if: $stride > 1 or $in != $width
          layers: [{conv: {out: $width, kernel: 1, stride: $stride}}, batchnorm]
      - add: {from: [bn2, downsample], activation: relu}
layers:
  - conv: {out: 64, kernel: 3, padding: 1}
  - batchnorm: {activation: relu}
  - basic: {name: layer1, repeat: 2, width: 64}                       # 64×32×32
  - basic: {name: layer2, repeat: 2, width: 128, first: {stride: 2}}  # 128×16×16
  - basic: {name: layer3, repeat: 2, width: 256, first: {stride: 2}}  # 256×8×8
  - basic: {name: layer4, repeat: 2, width: 512, first: {stride: 2}}  # 512×4×4
  - global_avgpool
  - fc: {name: fc, out: $classes}
train: {data: cifar10, epochs: 30, augment: [flip, shift]}
