# LeNet-5 for colour images. Only the first layer's parameters change, because each of its
# filters now spans three channels. `archspec check lenet5_rgb --explain` shows the arithmetic.
name: LeNet-5 for colour images
input: [3, 32, 32]
vars: {classes: 10}
layers:
  - conv: {out: 6, kernel: 5, activation: relu}   # (5·5·3 + 1)·6 = 456 parameters
  - maxpool: 2                                    # pools have none
  - conv: {out: 16, kernel: 5, activation: relu}  # (5·5·6 + 1)·16 = 2,416
  - maxpool: 2
  - fc: {out: 120, activation: relu}              # (400 + 1)·120 = 48,120: most of the network
  - fc: {out: 84, activation: relu}               # (120 + 1)·84 = 10,164
  - fc: {out: $classes, activation: softmax}      # probabilities that sum to 1
train: {data: cifar10}
