_target_: rdv_torch.descriptors.DeepCovariances
backbone: resnet18  # a name in timm, hf-hub:OWNER/NAME, or a file such as resnet18.safetensors
layer: 2  # which of its feature maps, from 0; a ResNet's third has an eighth of the resolution
planes: 16  # each of the 14 matrices has this many rows
size: 224  # the ink's box is scaled to the area of a square of this side, in pixels
ridge: 0.03  # added to the diagonal; a plane's variance is about 1
cleans: false  # whether it reads the clean ink, and not the scan
