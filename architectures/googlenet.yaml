# GoogLeNet (Szegedy and others, 2014), as torchvision builds it: with batchnorm, and 3×3 kernels
# where the paper has 5×5. The two auxiliary heads are left out.
name: GoogLeNet
input: [3, 224, 224]
vars: {classes: 1000}
defaults: {maxpool: {stride: 2, ceil: true}}
blocks:
  conv_bn:
    params: {out, kernel: 1, stride: 1}
    layers:
      - conv: {name: conv, out: $out, kernel: $kernel, stride: $stride, padding: $kernel // 2, bias: false}
      - batchnorm: {name: bn, eps: 1e-3, activation: relu}
  inception:                      # four branches side by side; 1×1 convolutions keep them cheap
    params: {out1, mid2, out2, mid3, out3, out4}
    layers:
      - conv_bn: {name: branch1, out: $out1}
      - seq:
          name: branch2
          from: input
          layers: [{conv_bn: $mid2}, {conv_bn: {out: $out2, kernel: 3}}]
      - seq:
          name: branch3
          from: input
          layers: [{conv_bn: $mid3}, {conv_bn: {out: $out3, kernel: 3}}]
      - seq:
          name: branch4
          from: input
          layers: [{maxpool: {kernel: 3, stride: 1, padding: 1}}, {conv_bn: $out4}]
      - concat: [branch1, branch2, branch3, branch4]
layers:
  - conv_bn: {name: conv1, out: 64, kernel: 7, stride: 2}
  - maxpool: 3                    # 64×56×56
  - conv_bn: {name: conv2, out: 64}
  - conv_bn: {name: conv3, out: 192, kernel: 3}
  - maxpool: 3                    # 192×28×28
  - inception: {name: inception3a, out1: 64, mid2: 96, out2: 128, mid3: 16, out3: 32, out4: 32}
  - inception: {name: inception3b, out1: 128, mid2: 128, out2: 192, mid3: 32, out3: 96, out4: 64}
  - maxpool: 3                    # 480×14×14
  - inception: {name: inception4a, out1: 192, mid2: 96, out2: 208, mid3: 16, out3: 48, out4: 64}
  - inception: {name: inception4b, out1: 160, mid2: 112, out2: 224, mid3: 24, out3: 64, out4: 64}
  - inception: {name: inception4c, out1: 128, mid2: 128, out2: 256, mid3: 24, out3: 64, out4: 64}
  - inception: {name: inception4d, out1: 112, mid2: 144, out2: 288, mid3: 32, out3: 64, out4: 64}
  - inception: {name: inception4e, out1: 256, mid2: 160, out2: 320, mid3: 32, out3: 128, out4: 128}
  - maxpool: 2                    # 832×7×7
  - inception: {name: inception5a, out1: 256, mid2: 160, out2: 320, mid3: 32, out3: 128, out4: 128}
  - inception: {name: inception5b, out1: 384, mid2: 192, out2: 384, mid3: 48, out3: 128, out4: 128}
  - global_avgpool
  - dropout: 0.2
  - fc: {name: fc, out: $classes}
weight_names: {aux1: null, aux2: null}  # torchvision's checkpoint has the auxiliary heads
