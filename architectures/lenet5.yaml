# LeNet-5 (LeCun, Bottou, Bengio and Haffner, 1998), with today's ReLU and max pools.
# A window of f cells, with padding p and stride s, turns n cells into floor((n + 2p - f) / s) + 1.
name: LeNet-5
input: [1, 32, 32]                                # channels, height, width
vars: {classes: 10}
layers:
  - conv: {out: 6, kernel: 5, activation: relu}   # 32 - 5 + 1 = 28, so 6×28×28
  - maxpool: 2                                    # halves each side: 6×14×14
  - conv: {out: 16, kernel: 5, activation: relu}  # 16×10×10
  - maxpool: 2                                    # 16×5×5
  - fc: {out: 120, activation: relu}              # flattens 16·5·5 = 400 values first
  - fc: {out: 84, activation: relu}
  - fc: $classes                                  # one score for each digit
train:
  data: mnist
  fit: pad                                        # the digits are 28×28, so add a black border
  augment: {shift: 1}                             # move each by up to a pixel, anew each epoch
  epochs: 5
