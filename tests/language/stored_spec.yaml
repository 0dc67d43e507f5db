# A spec as release 0.1.0 read it. Later releases must give the same network.
name: "Stored <spec> & 网络"
inputs:
  photo: [3, 17, 17]
  other: {channels: 3, height: 17, width: 17}
vars: {classes: 4, base: 4, widths: [$base, $base * 2]}
defaults:
  conv: &same {padding: same, bias: no}
blocks:
  residual:
    params: {width, stride: 1}
    layers:
      - conv: {<<: *same, out: $width, stride: $stride, init: kaiming_normal}
      - batchnorm: {name: main, eps: 1e-3}
      - seq:
          name: shortcut
          from: input
          if: $stride > 1 or $in != $width
          layers: [{conv: {out: $width, kernel: 1, stride: $stride}}]
      - add: {from: [main, shortcut], activation: ReLU}
  up:
    inputs: [deep, skip]
    layers:
      - upsample: {scale: 2, mode: bilinear}
      - crop: {like: skip}
      - concat: [prev, skip]
layers:
  - conv: {name: edges, weights: [sobel_x, sobel_y]}
  - reuse: {layer: edges, from: other, name: twin}
  - sub: {from: [edges, twin], name: gap}
  - residual: {name: stage, repeat: 2, width: "$widths[$i]", first: {stride: 2}}
  - up: {from: [stage, gap], name: map}
  - avgpool: {kernel: 2, ceil: true}
  - dropout: 0.1
  - fc: {out: $classes, activation: softmax, name: scores}
outputs: [scores, map]
weight_names: {stage.$i: features.$i+1}
train:
  data: mnist
  optimizer: {sgd: {momentum: 0.8}}
  lr: 1e-2
  schedule: cosine
  augment: [flip, {shift: 2}]
