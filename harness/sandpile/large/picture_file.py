"""A picture file as pixels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.errors import UsageError
from harness.sandpile.large.picture_regions import Pixels
from harness.sandpile.large.writing import MOST_PIXELS

_NOISE, _JPEG_NOISE = 24, 64


class Bitmap(NamedTuple):
    """`noise` is by how much two pixels of one colour may differ. It is 0 if nothing was smoothed or compressed."""

    pixels: Pixels
    noise: int


def is_picture(path: Path) -> bool:
    from PIL import Image

    return path.suffix.lower() in Image.registered_extensions()


def load(path: Path) -> Bitmap:
    from PIL import Image, ImageOps

    # The limit below replaces Pillow's own, which our own largest pictures are past.
    Image.MAX_IMAGE_PIXELS = None
    try:
        with Image.open(path) as file:
            if file.width * file.height > MOST_PIXELS:
                raise ValueError(f"it is past the limit of {MOST_PIXELS:,} pixels")
            # An animation ends with the result.
            file.seek(getattr(file, "n_frames", 1) - 1 if file.format != "MPO" else 0)
            noise = _JPEG_NOISE if file.format in ("JPEG", "MPO") else _NOISE
            image = ImageOps.exif_transpose(file)
            if image.mode[0] in "IF":
                # Converting deep grey would clip it, so its shades are spread over 8 bits in their order.
                shades, ranks = np.unique(np.asarray(image), return_inverse=True)
                image = Image.fromarray(
                    (ranks * 255 // max(len(shades) - 1, 1)).astype(np.uint8).reshape(image.size[::-1])
                )
            image = image.convert("RGBA")
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UsageError(f"cannot read {path} as a picture: {getattr(error, 'strerror', None) or error}") from None
    pixels = np.array(image)
    pixels[pixels[..., 3] == 0] = 0
    return Bitmap(pixels, 0 if image.getcolors(16) else noise)
