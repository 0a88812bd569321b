# The settings of python -m rdv_torch.finder.
pages: []  # folders with a pages.json
signatures: []  # folders of cut-out signatures, to write onto the composed pages
start: null  # shipped, or a file of weights; null starts the detector from the published backbone
stages: [detector, lifter]  # the networks that learn
folder: runs/finder  # for the checkpoints, the curves and the weights

steps: 7000  # of the detector; the lifter takes half as many
batch_size: 14  # small scenes; a batch of larger ones has as many pixels
repeats: 1  # how often a scene is shown; raise it if a GPU waits for the workers
learning_rate: 0.003  # the optimiser's step size
hold_out: 10  # one page in this many is not learned from, and gives the validation curve
seed: 0  # it fixes the examples and their order

device: auto  # auto, cpu or cuda
precision: auto  # bfloat16 where the hardware has it, or any of Lightning's settings
processes: 1  # each learns from batches of its own, on its own GPU or its share of the cores
workers: 1  # further processes that compose the examples for each of those

hydra:
  run:
    dir: ${folder}
  job:
    name: finder
