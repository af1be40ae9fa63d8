"""The report's sections on clusters, scores, predictions and palettes."""

from typing import Any

from spectral_cli.errors import counted, listed
from spectral_cli.report.descriptions import percent, show_in_brief
from spectral_cli.report.tables import Page, clipped, number

_SCORE_NAMES = {
    "ncut": "normalised cut",
    "modularity": "modularity",
    "ari": "ARI",
    "ami": "AMI",
    "nmi": "NMI (max)",
}


def show_clusters(page: Page, clusters: dict[str, Any]) -> None:
    lines = [("Clusters", f"{clusters['k']}, {clusters['method']}: {clusters['how']}")]
    scores = (
        f"{_SCORE_NAMES[name]} {number(value, 3) if name == 'ncut' else format(value, '.3f')}"
        for name, value in clusters["scores"].items()
    )
    page.facts(lines + [("Scores", ", ".join(scores))] * bool(clusters["scores"]))

    sizes, entries = clusters["sizes"], clusters["descriptions"]
    shown = [clusters["numbers"].index(entry["cluster"]) for entry in entries]
    note = show_in_brief(page, entries, hubs="profiles" not in clusters)
    if len(shown) < len(sizes):
        page.line(f"and {counted(len(sizes) - len(shown), 'smaller cluster')}", "dim")
    page.line(f"{note} spectral explain has more.".lstrip(), "dim")
    if "crosstab" in clusters:
        _show_crosstab(page, clusters["crosstab"], shown, clusters["numbers"])


def _show_crosstab(page: Page, table: dict[str, Any], shown: list[int], names: list[int]) -> None:
    if "counts" in table and len(table["classes"]) < page.width:
        counts = [table["counts"][at] for at in shown]
        columns = [["cluster", *(str(names[at]) for at in shown)]]
        columns += [
            [clipped(name), *(f"{row[at]:,}" if row[at] else "." for row in counts)]
            for at, name in enumerate(table["classes"])
        ]
        if page.fitting(columns, 1) == len(columns):
            headers, *rows = zip(*columns, strict=True)
            page.table(headers, rows)
            return
    purest = [
        [names[at], clipped(best["value"], 40), percent(best["share"])]
        for at in shown
        if (best := table["commonest"][at])
    ]
    page.table(["cluster", "commonest class", "share"], purest, [1])


def show_comparison(page: Page, rows: list[dict[str, Any]]) -> None:
    def cell(row: dict[str, Any], key: str) -> str:
        value, mark = row[key], "~" * (key in row["sampled"])
        if key == "sizes":
            return listed(map(str, value), 99) if len(value) <= 3 else f"{value[0]}..{value[-1]}"
        if value is None or key in ("method", "k"):
            return "-" if value is None else str(value)
        return mark + (
            number(value, 5)
            if key in ("wcss", "wcmd")
            else f"{value:.{2 if key == 'seconds' else 3}f}"
        )

    titles = {
        "method": "method",
        "k": "k",
        "wcss": "WCSS",
        "wcmd": "WCMD",
        "silhouette": "silh.",
        "ncut": "Ncut",
    }
    titles |= {"modularity": "modularity", "ari": "ARI", "ami": "AMI", "nmi": "NMI"}
    titles |= {"seconds": "secs", "sizes": "sizes"}
    keys = [key for key in titles if any(row.get(key) is not None for row in rows)]
    columns = {
        key: [titles[key], *(cell(row, key).replace(", ", "/") for row in rows)] for key in keys
    }
    for spare in ("nmi", "seconds"):  # --format csv has them at any width
        if page.fitting(list(columns.values()), 0) < len(columns):
            columns.pop(spare, None)
    headers, *cells = zip(*columns.values(), strict=True)
    page.table(headers, cells, [0])
    if "nmi" in columns:
        page.line("NMI divides by the larger entropy, and AMI by the mean of the two.", "dim")
    if "wcss" in keys:
        page.line(
            "WCSS and WCMD (prepared features) favour round clusters, so they name no winner.",
            "dim",
        )
    if any(row["sampled"] for row in rows):
        page.line("~ marks a score taken from a sample.", "dim")


def show_prediction(page: Page, found: dict[str, Any]) -> None:
    lines = [("Rows", f"{found['name']}: {counted(found['rows'], 'row')}; {found['how_read']}")]
    lines.append(("Far", f"{counted(found['far'], 'row')} far from all training data"))
    sizes = [f"{size:,}" for size in found["sizes"]]
    if (numbers := found.get("numbers")) and numbers != list(range(len(sizes))):
        sizes = [f"{size} in {number}" for size, number in zip(sizes, numbers, strict=True)]
    lines += [("Sizes", listed(sizes, 20))] * bool(sizes)
    page.facts(lines)


def show_palette(page: Page, found: dict[str, Any]) -> None:
    error = f"RMSE {found['rmse']:.2f} of 255" + (
        f", PSNR {found['psnr']:.1f} dB" if found["psnr"] else ""
    )
    size = f"{found['width']} x {found['height']}, {counted(found['colours_before'], 'colour')}"
    page.facts([
        ("Input", f"{found['name']}: {size}"),
        ("Palette", f"{counted(len(found['palette']), 'colour')}, by {found['method']}"),
        ("Error", error),
    ])  # fmt: skip
    shares = sorted(found["palette"], key=lambda entry: -entry["share"])[:16]
    rows = [
        [e["colour"], f"{e['share']:.1%}", page.bar(e["share"] / shares[0]["share"], 20)]
        for e in shares
    ]
    page.table(["colour", "pixels", ""], rows, [0, 2])
