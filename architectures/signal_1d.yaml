# A classifier for signals such as sensor traces or heartbeats. An input of two numbers makes every
# layer 1-D; give your own signal's shape with --input.
name: 1-D signal classifier
input: [3, 128]                   # channels, length
vars: {classes: 6}
blocks:
  stage:
    params: {out, kernel}
    layers:
      - conv: {out: $out, kernel: $kernel, padding: same, bias: false}
      - batchnorm: {activation: relu}
      - maxpool: 2
layers:
  - stage: {out: 32, kernel: 7}   # 32×64
  - stage: {out: 64, kernel: 5}   # 64×32
  - stage: {out: 128, kernel: 3}  # 128×16
  - global_avgpool                # so the same weights suit any length
  - fc: $classes
