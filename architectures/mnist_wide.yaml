# The wide MNIST network of the classic TensorFlow tutorials. With `same` padding a convolution
# keeps its input's size, so only the pools shrink the maps.
name: Wide MNIST network
input: [1, 28, 28]
vars: {classes: 10}
defaults:                                         # arguments for every layer of a kind
  conv: {kernel: 5, padding: same, init: &start {weights: {truncated_normal: 0.1}, bias: 0.1}}
  maxpool: {padding: same}
  fc: {init: *start}
layers:
  - conv: {out: 32, activation: relu}             # 32×28×28
  - maxpool: 2                                    # 32×14×14
  - conv: {out: 64, activation: relu}             # 64×14×14
  - maxpool: 2                                    # 64×7×7
  - fc: {out: 1024, activation: relu}             # 98% of the parameters are here
  - fc: {out: $classes, activation: softmax}
train:
  data: mnist
  optimizer: adam
  lr: 1e-4
  batch_size: 100
  steps: 1000
  validation: 5000
  # The recipe uses none of these; take them out to train with archspec's defaults.
  schedule: constant
  label_smoothing: 0
  weight_decay: 0
  normalize: false
  precision: float32
  keep: last
