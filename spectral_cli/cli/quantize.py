"""spectral quantize"""

from typing import TYPE_CHECKING

import click

from spectral_cli.cli import groups, values
from spectral_cli.cli.checks import check_methods
from spectral_cli.cli.command import command
from spectral_cli.errors import UsageError
from spectral_cli.options import METHODS

if TYPE_CHECKING:
    from spectral_cli.cli.job import Job


@command(
    "quantize",
    (
        "Output",
        [
            groups.output("A picture, in the format of its ending. Default: PNG on stdout."),
            *groups.REPORTING,
        ],
    ),
    (
        "Colours",
        [
            groups.option("-k", values.COUNT, "The number of colours. Default: 16.", default=16),
            groups.option(
                "--method", METHODS, "Default: kmeans, which has the least error.", default="kmeans"
            ),
            *groups.FITTING,
        ],
    ),
    ("Resources", [groups.SEED, *groups.BUDGETS]),
    arguments=(click.Argument(["inputs"], type=values.FILE, metavar="IMAGE"),),
)
def main(job: "Job", k: int, method: str) -> None:
    """Reduce a picture to k colours by clustering its pixels.

    spectral quantize photo.jpg -k 16 -o small.png
    spectral quantize photo.jpg -k 6 --method spectral -o poster.png
    """
    from spectral_cli.io import images
    from spectral_cli.tasks.palettes import quantize

    check_methods(job.options, [method], [k], False)
    if images.image_format(job.output) == "JPEG":
        job.warn(["JPEG adds colours of its own; use .png to keep exactly the palette."])
    if job.to_terminal:
        raise UsageError("a picture cannot go to the terminal. Give -o FILE.png.")
    job.start()
    pixels, alpha = images.read_image(source := job.sources[0])
    found = quantize(source.name, pixels, alpha, method, k, job.options)
    colours = ["#" + colour.tobytes().hex() for colour in found.palette]
    picture = {
        "name": source.name,
        "width": pixels.shape[1],
        "height": pixels.shape[0],
        "method": method,
    }
    picture |= {"colours_before": found.colours_before, "rmse": found.rmse, "psnr": found.psnr}
    picture["palette"] = [
        {"colour": c, "share": float(s)} for c, s in zip(colours, found.shares, strict=True)
    ]
    job.finish(
        lambda: images.write_image(job.output, found.labels, found.palette, alpha),
        lambda: {"picture": picture},
    )
