# An autoencoder: it squeezes a picture into a few numbers, and learns to draw it again from them.
name: Convolutional autoencoder
input: [1, 28, 28]
vars: {code_size: 16}
defaults:
  conv: {kernel: 3, stride: 2, padding: 1, activation: relu}
  conv_transpose: {kernel: 4, stride: 2, padding: 1}    # doubles each side
layers:
  - conv: 16                                            # 16×14×14
  - conv: 32                                            # 32×7×7
  - fc: {name: code, out: $code_size, activation: none} # all that the second half gets to see
  - fc: {out: 1568, activation: relu}
  - reshape: [32, 7, 7]
  - conv_transpose: {out: 16, activation: relu}         # 16×14×14
  - conv_transpose: {out: 1, activation: sigmoid}       # 1×28×28, pixels from 0 to 1
train: {data: mnist, epochs: 5}
