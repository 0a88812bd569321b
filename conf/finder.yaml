# The settings of python -m rdv_torch.finder.
pages: []  # folders with a pages.json
signatures: []  # folders of cut-out signatures, to write onto the composed pages
start: null  # shipped, or a file of weights; null starts the detector from the published backbone
stages: [detector, pages, lifter]  # the detector on scenes, then on whole pages, then the lifter
folder: runs/finder  # for the checkpoints, the curves and the weights

steps: 5400  # of the first stage; the others take 150% and 35% as many
batch_size: 14
learning_rate: 0.002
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
