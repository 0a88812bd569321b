"""What a scanner, a fax or a camera makes of a scene."""

from io import BytesIO

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageChops, ImageDraw, ImageFilter
from torchvision.transforms.v2 import functional as transforms

from rdv_torch.synthesis.printing import smooth_noise


def captured(image: Image.Image, random: Generator) -> Image.Image:
    """Through poor optics, and then a fax's threshold or a camera's light, noise and JPEG."""
    if random.random() < 0.2:
        coarse = [round(side * random.uniform(0.5, 0.9)) for side in image.size]
        image = image.resize(coarse, Image.Resampling.BILINEAR).resize(image.size)
    elif random.random() < 0.15:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.4, 1.0)))
    if random.random() < 0.1:
        for x, y, radius in random.uniform(0, (*image.size, 2), (random.integers(3, 60), 3)):
            ImageDraw.Draw(image).circle((x, y), radius**2 / 2, (40, 40, 40))
    if random.random() < 0.3:
        image = image.convert("L").convert("RGB")
        if random.random() < 0.4:
            cut, steepness = np.median(np.asarray(image)[::9, ::9]) - 45, random.choice((3, 6, 99))
            return image.point(lambda tone: min(255, max(0, 128 + steepness * (tone - cut))))
    if random.random() < 0.25:
        image = _in_uneven_light(image, random)
    if random.random() < 0.25:
        image = transforms.adjust_gamma(image, random.lognormal(0, 0.35))
    if random.random() < 0.35:
        file = BytesIO()
        image.save(file, "JPEG", quality=int(random.integers(30, 90)))
        image = Image.open(file)
    return image


def _in_uneven_light(image: Image.Image, random: Generator) -> Image.Image:
    """With a shadow's edge, or the edge of the desk, and the sensor's noise."""
    shade = np.tanh(smooth_noise(image.size, 400, random) * random.choice((1, 3, 40)))
    light = random.uniform(0.55, 1) * (1 - random.uniform(0, 0.3) * (1 + shade))
    light = light + random.uniform(0, 0.03) * smooth_noise(image.size, random.uniform(1, 3), random)
    mask = Image.fromarray(np.uint8(255 * light.clip(0, 1))).convert("RGB")
    return ImageChops.multiply(image, mask)
