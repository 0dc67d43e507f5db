# Edge detection with two kernels written by hand: a convolution that needs no training.
# `archspec features edges photo.jpg` shows what they find.
name: Edge detector
input: [1, 128, 128]
layers:
  - conv:
      name: edges
      weights:                # the names prewitt_x and prewitt_y mean the same two kernels
        - [[1, 0, -1],        # bright on the left, dark on the right: a vertical edge
           [1, 0, -1],
           [1, 0, -1]]
        - [[1, 1, 1],         # bright above, dark below: a horizontal edge
           [0, 0, 0],
           [-1, -1, -1]]
