"""Pictures in and out, through Pillow."""

import io
import os
from typing import Any

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.errors import InputError, UsageError, needs_extra
from spectral_cli.io import output
from spectral_cli.io.source import Source

_PALETTE_FORMATS = ("PNG", "GIF", "BMP", "TIFF")
_PIXEL_BYTES = 40


def _pillow() -> Any:
    with needs_extra("plot", "quantize"):
        from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # the memory budget is the limit
    return Image


def image_format(path: str | None) -> str:
    ending = os.path.splitext(path or "")[1].lower()
    if output.is_stdout(path) or ending == ".png":
        return "PNG"
    found = _pillow().registered_extensions().get(ending)
    if found not in _pillow().SAVE:
        raise UsageError(f"-o {path}: end the name in .png, or in another picture format.")
    return found


def read_image(source: Source) -> tuple[Array, Array | None]:
    """Height × width × 3 bytes of red, green and blue, the right way up; and alpha, if any."""
    pillow = _pillow()
    from PIL import ImageOps

    try:
        image = pillow.open(source.open())
        size = image.width * image.height * _PIXEL_BYTES
        resources.require(size, f"{source.name}, of {image.width} x {image.height},", "Shrink it.")
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # Pillow would clip 16-bit greys, not scale them
            image = pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if not image.has_transparency_data:
            return np.asarray(image.convert("RGB")), None
        pixels = np.asarray(image.convert("RGBA"))
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{source.name} is not a picture, or is damaged.") from error
    return pixels[..., :3], None if pixels[..., 3].min() == 255 else pixels[..., 3]


def write_image(path: str | None, labels: Labels, palette: Matrix, alpha: Array | None) -> None:
    kind, pillow, encoded = image_format(path), _pillow(), io.BytesIO()
    if alpha is None and len(palette) <= 256 and kind in _PALETTE_FORMATS:
        image = pillow.fromarray(labels.astype(np.uint8))
        image.putpalette(palette.tobytes())
    else:
        image = pillow.fromarray(
            palette[labels] if alpha is None else np.dstack([palette[labels], alpha])
        )
    try:
        image.save(encoded, kind, lossless=True, compress_level=3)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}. Use .png.") from error
    with output.writing(path) as file:
        file.write(encoded.getbuffer())
