# Several collections as one.
name: union
of: []  # benchmarks or folders, such as [bengali,hindi]
writers: all  # which writers of each are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
