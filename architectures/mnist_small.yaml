# LeNet-5's layers on MNIST's own 28×28 pixels, with a textbook's training recipe.
name: Small MNIST network
input: [1, 28, 28]
vars: {classes: 10}
layers:
  - conv: {out: 6, kernel: 5, activation: relu}   # 28 - 5 + 1 = 24
  - maxpool: 2                                    # 12
  - conv: {out: 16, kernel: 5, activation: relu}  # 8
  - maxpool: 2                                    # 4, so the next layer reads 16·4·4 = 256 values
  - fc: {out: 120, activation: relu}
  - fc: {out: 84, activation: relu}
  - fc: $classes
train:
  data: mnist
  optimizer: adam
  lr: 1e-4
  batch_size: 4
  epochs: 5
  # The recipe uses none of these; take them out to train with archspec's defaults.
  schedule: constant
  label_smoothing: 0
  weight_decay: 0
  normalize: false
