# ResNet-50 (He, Zhang, Ren and Sun, 2015), with the stride on the 3×3 convolution as in torchvision.
# Its layers have torchvision's and timm's names.
name: ResNet-50
input: [3, 224, 224]
vars: {classes: 1000}
defaults: {conv: {bias: false}}   # a batchnorm follows each conv, and has its own shift
blocks:
  bottleneck:                     # narrows to `width`, filters there, and widens four times
    params: {width, stride: 1}
    layers:
      - conv: {out: $width, kernel: 1}
      - batchnorm: {activation: relu}
      - conv: {out: $width, kernel: 3, stride: $stride, padding: 1}
      - batchnorm: {activation: relu}
      - conv: {out: $width * 4, kernel: 1}
      - batchnorm: {name: bn3}
      - seq:                      # the shortcut: the input itself, unless the shape changes
          name: downsample
          from: input
          if: $stride > 1 or $in != $width * 4
          layers: [{conv: {out: $width * 4, kernel: 1, stride: $stride}}, batchnorm]
      - add: {from: [bn3, downsample], activation: relu}
layers:
  - conv: {out: 64, kernel: 7, stride: 2, padding: 3}
  - batchnorm: {activation: relu}
  - maxpool: {kernel: 3, stride: 2, padding: 1}                            # 64×56×56
  - bottleneck: {name: layer1, repeat: 3, width: 64}                       # 256×56×56
  - bottleneck: {name: layer2, repeat: 4, width: 128, first: {stride: 2}}  # 512×28×28
  - bottleneck: {name: layer3, repeat: 6, width: 256, first: {stride: 2}}  # 1024×14×14
  - bottleneck: {name: layer4, repeat: 3, width: 512, first: {stride: 2}}  # 2048×7×7
  - global_avgpool
  - fc: {name: fc, out: $classes}
