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
    from spectral_cli.io import images, output
    from spectral_cli.io.source import Stream
    from spectral_cli.tasks.palettes import quantize

    check_methods(job.options, [method], [k])
    output_format = images.image_format(job.output)
    if job.to_terminal:
        raise UsageError("a picture cannot go to the terminal. Give -o FILE.png.")
    job.start()
    stream = Stream(job.inputs[0], None)
    job.watch([source := stream.source(stream.chunks())])  # a picture has no lines to limit
    given = images.read_image(source, output_format)
    found = quantize(source.name, given.pixels, given.alpha, method, k, job.options)
    encoded, warnings = images.encode_image(job.output, found.labels, found.palette, given)
    job.warn(given.warnings + warnings)
    colours = ["#" + colour.tobytes().hex() for colour in found.palette]
    picture = {
        "name": source.name,
        "width": given.pixels.shape[2],
        "height": given.pixels.shape[1],
        "method": method,
    }
    picture |= {"colours_before": found.colours_before, "rmse": found.rmse, "psnr": found.psnr}
    picture["palette"] = [
        {"colour": c, "share": float(s)} for c, s in zip(colours, found.shares, strict=True)
    ]

    def write() -> None:
        with output.writing(job.output) as file:
            file.write(encoded)

    job.finish(write, lambda: {"picture": picture})
