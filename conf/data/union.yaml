name: union
of: []  # benchmarks or folders, such as [bengali,hindi]
writers: all  # all, first_half or second_half, of each
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
