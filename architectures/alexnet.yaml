# AlexNet (Krizhevsky, Sutskever and Hinton, 2012), with the paper's widths.
# The paper split three convolutions over two GPUs: `--set groups=2` gives that network.
name: AlexNet
input: [3, 224, 224]
vars: {classes: 1000, groups: 1}
defaults:
  conv: {activation: relu}
  maxpool: {stride: 2}                                        # windows of 3 overlap
  lrn: {size: 5, alpha: 1e-4, beta: 0.75, k: 2}
layers:
  - conv: {out: 96, kernel: 11, stride: 4, padding: 2}        # 96×55×55
  - lrn                                                       # damps a channel by its neighbours
  - maxpool: 3                                                # 96×27×27
  - conv: {out: 256, kernel: 5, padding: 2, groups: $groups}
  - lrn
  - maxpool: 3                                                # 256×13×13
  - conv: {out: 384, kernel: 3, padding: 1}
  - conv: {out: 384, kernel: 3, padding: 1, groups: $groups}
  - conv: {out: 256, kernel: 3, padding: 1, groups: $groups}
  - maxpool: 3                                                # 256×6×6 = 9,216 values
  - fc: {out: 4096, activation: relu}
  - dropout: 0.5                                              # only while training
  - fc: {out: 4096, activation: relu}
  - dropout: 0.5
  - fc: $classes
