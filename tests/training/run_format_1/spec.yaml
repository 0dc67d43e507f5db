name: Stripes
input: [1, 8, 8]
vars: {classes: 3}
layers:
- conv: {out: 4, kernel: 3}
- batchnorm: {activation: relu}
- {maxpool: 2}
- {dropout: 0.1}
- {fc: $classes}
train:
  epochs: 4
  lr: 0.03
  batch_size: 16
  optimizer:
    adamw:
      betas: [0.9, 0.99]
      eps: 1e-08
  schedule:
    one_cycle: {warmup: 0.25}
  weight_decay: 0.1
  loss: cross_entropy
  label_smoothing: 0.1
  seed: 0
  precision: float32
  data: null
