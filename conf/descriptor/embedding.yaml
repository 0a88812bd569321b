# Your own features: from a file, or from a backbone.
_target_: rdv_torch.descriptors.embedding.embedding
file: null  # an .npz with the arrays files and features
backbone: null  # in place of file: a torchvision classifier, such as resnet18
weights: null  # the backbone's state_dict
size: null  # the side of the backbone's input, in pixels; null is 224
