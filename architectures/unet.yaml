# U-Net (Ronneberger, Fischer and Brox, 2015), with padding and batchnorm: a class for each pixel.
# Each side of the input must be a multiple of 16. `--set width=64` gives the paper's widths.
name: U-Net
input: [3, 128, 128]
vars: {classes: 2, width: 16}
blocks:
  double_conv:
    params: {out}
    layers:
      - conv: {out: $out, kernel: 3, padding: 1, bias: false}
      - batchnorm: {activation: relu}
      - conv: {out: $out, kernel: 3, padding: 1, bias: false}
      - batchnorm: {activation: relu}
  down:                           # half the size and twice the channels: sees more, in less detail
    layers:
      - maxpool: 2
      - double_conv: {name: convs, out: $in * 2}
  up:                             # back up a level, where `skip` brings the detail back
    inputs: [deep, skip]
    layers:
      - conv_transpose: {name: enlarge, out: $in // 2, kernel: 2, stride: 2}
      - concat: [skip, enlarge]
      - double_conv: {name: convs, out: $in // 2}
layers:
  - double_conv: {name: stem, out: $width}      # 16×128×128
  - down: {name: down1}
  - down: {name: down2}
  - down: {name: down3}
  - down: {name: down4}                         # 256×8×8
  - up: {name: up1, from: [prev, down3]}
  - up: {name: up2, from: [prev, down2]}
  - up: {name: up3, from: [prev, down1]}
  - up: {name: up4, from: [prev, stem]}         # 16×128×128
  - conv: {name: head, out: $classes, kernel: 1}
