# A Siamese network: one encoder reads two pictures, and the output says whether they are alike.
# `archspec train` feeds one input only: train this one from Python, through to_torch().
name: Siamese network
inputs: {left: [1, 28, 28], right: [1, 28, 28]}
vars: {embedding: 64}
blocks:
  encoder:
    layers:
      - conv: {out: 16, kernel: 5, activation: relu}
      - maxpool: 2
      - conv: {out: 32, kernel: 5, activation: relu}
      - maxpool: 2
      - fc: $embedding
layers:
  - encoder: {name: encode_left, from: left}
  - reuse: {name: encode_right, layer: encode_left, from: right}  # the same weights, counted once
  - sub: {name: difference, from: [encode_left, encode_right]}
  - mul: [difference, difference]                                 # squared, so the order is no matter
  - fc: {out: 1, activation: sigmoid}
