"""Pictures in and out, through Pillow."""

import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from spectral_cli import resources
from spectral_cli.arrays import Array, Labels, Matrix
from spectral_cli.errors import InputError, UsageError, needs_extra
from spectral_cli.io import output
from spectral_cli.io.source import Source

_PALETTE_FORMATS = ("PNG", "GIF", "BMP", "TIFF")
_PROFILE_FORMATS = ("PNG", "TIFF", "WEBP", "JPEG", "AVIF")
_FRAME_FORMATS = ("PNG", "GIF", "TIFF", "WEBP", "AVIF")
_ONE_PICTURE_FORMATS = ("MPO", "PSD")  # their other frames are previews or layers
_PIXEL_BYTES = 40


@dataclass(frozen=True)
class Picture:
    pixels: Array  # frames × height × width × 3 bytes of red, green and blue, the right way up
    alpha: Array | None
    saving: dict[str, Any]  # the colour profile and the timing, as Pillow takes them
    warnings: list[str]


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


def read_image(source: Source, output_format: str) -> Picture:
    pillow = _pillow()
    try:
        return _picture(pillow.open(source.open()), source.name, output_format)
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{source.name} is not a picture, or is damaged.") from error


def _picture(image: Any, name: str, output_format: str) -> Picture:
    from PIL import ImageOps

    count = 1 if image.format in _ONE_PICTURE_FORMATS else getattr(image, "n_frames", 1)
    if count > 1 and output_format not in _FRAME_FORMATS:
        raise InputError(f"{name} has {count} frames, and {output_format} holds one. Use .png.")
    size = count * image.width * image.height * _PIXEL_BYTES
    resources.require(size, f"{name}, of {image.width} x {image.height},", "Shrink it.")
    frames, durations, first_size = [], [], image.size
    for number in range(count):
        if number:
            image.seek(number)
            if image.size != first_size:
                raise InputError(f"{name} has frames of several sizes. Save each on its own.")
        frames.append(ImageOps.exif_transpose(image))
        durations.append(image.info.get("duration", 0))
    saving = {"duration": durations} if count > 1 else {}
    if count > 1 and ("loop" in image.info or output_format != "GIF"):
        saving["loop"] = image.info.get("loop", 1)  # a GIF that plays once has no count
    profile = frames[0].info.get("icc_profile")
    warnings: list[str] = []
    if frames[0].mode[0] in "IF":
        frames, warnings = _in_eight_bits(frames, image.format)
    clear = any(frame.has_transparency_data for frame in frames)
    pixels = np.array([frame.convert("RGBA" if clear else "RGB") for frame in frames])
    if profile and profile[16:20] == b"RGB " and output_format in _PROFILE_FORMATS:
        saving["icc_profile"] = profile
    elif profile:
        pixels[..., :3] = [_in_srgb(frame, profile, name) for frame in frames]
    alpha = pixels[..., 3] if clear and pixels[..., 3].min() < 255 else None
    return Picture(pixels[..., :3], alpha, saving, warnings)


def _in_eight_bits(frames: list[Any], kind: str) -> tuple[list[Any], list[str]]:
    """Greys of 16 or 32 bits, or floats, which Pillow would clip. NaN is transparent."""
    values, mode, warnings = np.array(frames, np.float64), frames[0].mode, []
    shown = np.isfinite(values) & (values != frames[0].info.get("transparency", np.nan))
    low, high = (values[shown].min(), values[shown].max()) if shown.any() else (0, 0)
    if mode.startswith("I;16") or (mode == "I" and kind in ("PNG", "PPM")):
        low, high = 0, 65535
    elif low >= 0 and high <= 255:
        low, high = 0, 1 if high <= 1 else 255
    else:
        warnings = [f"the values from {low:g} to {high:g} are shown as black to white."]
    greys = np.where(shown, (values - low) * 255 / (high - low or 1), 0).round()
    layers = np.stack([greys, shown * 255], axis=-1).astype(np.uint8)
    return [_pillow().fromarray(frame) for frame in layers], warnings


def _in_srgb(frame: Any, profile: bytes, name: str) -> Array:
    """For an output that cannot carry the profile, and so will be shown as sRGB."""
    from PIL import ImageCms

    own = frame.convert({b"GRAY": "L", b"RGB ": "RGB"}.get(profile[16:20], frame.mode))
    try:
        srgb = ImageCms.createProfile("sRGB")
        return np.asarray(ImageCms.profileToProfile(own, io.BytesIO(profile), srgb, 0, "RGB"))  # type: ignore[arg-type]
    except ImageCms.PyCMSError as error:
        raise InputError(f"{name} has a colour profile that cannot be used ({error}).") from error


def encode_image(
    path: str | None, labels: Labels, palette: Matrix, picture: Picture
) -> tuple[bytes, list[str]]:
    """The file's bytes, and a warning if they do not hold exactly these colours."""
    kind, pillow, alpha, encoded = image_format(path), _pillow(), picture.alpha, io.BytesIO()
    animated_png = kind == "PNG" and len(labels) > 1  # older Pillows fail on one with a palette
    if alpha is None and len(palette) <= 256 and kind in _PALETTE_FORMATS and not animated_png:
        frames = [pillow.fromarray(frame.astype(np.uint8)) for frame in labels]
        for frame in frames:
            frame.putpalette(palette.tobytes())
    else:
        layers = [palette[labels]] + ([] if alpha is None else [alpha[..., None]])
        frames = [pillow.fromarray(frame) for frame in np.concatenate(layers, axis=-1)]
    saving = picture.saving | {"lossless": True, "compress_level": 3}
    if len(frames) > 1:
        saving |= {"save_all": True, "append_images": frames[1:]}
        saving |= {"disposal": 2} if kind == "GIF" and alpha is not None else {}  # clear each
    try:
        frames[0].save(encoded, kind, **saving)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}. Use .png.") from error
    colours_kept, alpha_kept = (True, True) if kind == "PNG" else _kept(frames[0], encoded)
    if not alpha_kept:
        raise InputError(f"{kind} cannot keep this picture's transparency. Use .png.")
    lossy = f"{kind} changes the colours; use .png to keep exactly the palette."
    return encoded.getvalue(), [lossy] * (not colours_kept)


def _kept(frame: Any, encoded: io.BytesIO) -> tuple[bool, bool]:
    """Whether the file gives back the frame's visible colours, and its transparency."""
    before = np.asarray(frame.convert("RGBA"))
    try:
        after = np.asarray(_pillow().open(encoded).convert("RGBA").resize(frame.size))
    except (OSError, ValueError):  # Pillow writes a few formats that it cannot read
        return False, not frame.has_transparency_data
    visible = before[..., 3] > 0
    same_colours = np.array_equal(before[visible, :3], after[visible, :3])
    return same_colours, np.array_equal(before[..., 3], after[..., 3])
