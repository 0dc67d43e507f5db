# A CIFAR-10 network that is small enough to train on a laptop's CPU.
name: Small CIFAR-10 network
input: [3, 32, 32]
vars: {classes: 10, width: 32}
defaults:
  conv: {kernel: 3, padding: 1, bias: false}
  batchnorm: {activation: relu}
blocks:
  stage:                          # halves each side, then learns a change to add, as a ResNet does
    params: {out}
    layers:
      - conv: $out
      - maxpool: 2                # before the batchnorm, which so has a quarter of the work
      - batchnorm: {name: pooled}
      - conv: $out
      - batchnorm
      - add: [pooled, prev]
layers:
  - stage: $width                 # 32×16×16
  - stage: $width * 2             # 64×8×8
  - stage: $width * 4             # 128×4×4
  - global_avgpool
  - fc: $classes
train: {data: cifar10, epochs: 15, augment: {flip: true, shift: 2}}
