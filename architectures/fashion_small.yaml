# A network for Fashion-MNIST's ten kinds of clothing, small enough to train on a laptop's CPU.
name: Small Fashion-MNIST network
input: [1, 28, 28]
vars: {classes: 10}
defaults:
  conv: {kernel: 3, padding: 1, bias: false}
  batchnorm: {activation: relu}
layers:
  - conv: 32
  - maxpool: 2                    # 32×14×14; pooling first leaves the batchnorm a quarter of the work
  - batchnorm
  - conv: 64
  - maxpool: 2                    # 64×7×7
  - batchnorm
  - conv: 64
  - batchnorm
  - fc: {out: 128, activation: relu}
  - dropout: 0.25
  - fc: $classes
train: {data: fashion-mnist, epochs: 6}
