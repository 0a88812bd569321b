# The settings of python -m rdv_torch.finder.
pages: []  # folders with a pages.json
signatures: []  # folders of cut-out signatures, to write onto the composed pages
start: null  # shipped, or a file of weights; null starts from nothing
folder: runs/finder  # for the checkpoint, the curves and the weights

steps: 12500
batch_size: 16
learning_rate: 0.004
hold_out: 10  # one page in this many is not learned from, and gives the validation curve
seed: 0

device: auto  # auto, cpu or cuda
precision: auto  # bfloat16 where the hardware has it, or any of Lightning's settings
workers: 1  # processes that compose examples

hydra:
  run:
    dir: ${folder}
  job:
    name: finder
