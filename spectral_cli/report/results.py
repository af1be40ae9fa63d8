"""The report's sections on clusters, scores, predictions and palettes."""

from typing import Any

from spectral_cli.errors import counted, listed
from spectral_cli.report.tables import Page, clipped, number

_MOST_CLUSTERS = 25
_SCORE_NAMES = {"ncut": "normalised cut", "ari": "ARI", "ami": "AMI", "nmi": "NMI (max)"}


def show_clusters(page: Page, clusters: dict[str, Any]) -> None:
    sizes = clusters["sizes"][:_MOST_CLUSTERS]
    lines = [("Clusters", f"{clusters['k']}, {clusters['method']}: {clusters['how']}")]
    scores = (
        f"{_SCORE_NAMES[name]} {number(value, 3) if name == 'ncut' else format(value, '.3f')}"
        for name, value in clusters["scores"].items()
    )
    page.facts(lines + [("Scores", ", ".join(scores))] * bool(clusters["scores"]))

    columns = [
        ["cluster", *map(str, range(len(sizes)))],
        ["size", *(f"{size:,}" for size in sizes)],
    ]
    columns += _profile_columns(clusters, len(sizes))
    shown = page.fitting(columns, 2)
    headers, *rows = zip(*columns[:shown], strict=True)
    page.table(headers, rows)
    notes = [f"{clusters['k'] - len(sizes):,} smaller clusters"] * (clusters["k"] > len(sizes))
    if profiles := clusters.get("profiles"):
        hidden = len(profiles[0]["medians"]) + len(profiles[0]["commonest"]) - (shown - 2)
        notes += [counted(hidden, "more column")] * (hidden > 0)
        what = ["medians" + " of a sample" * clusters["profiles_sampled"]] * bool(
            profiles[0]["medians"]
        )
        what += ["commonest categories"] * any(
            headers[-1] == clipped(n) for n in profiles[0]["commonest"]
        )
        notes = [" and ".join(what).capitalize() + "."] * bool(what) + _rest(notes)
    else:
        notes = _rest(notes)
    if notes:
        page.line(" ".join(notes), "dim")
    if "crosstab" in clusters:
        _show_crosstab(
            page, clusters["crosstab"]["classes"], clusters["crosstab"]["counts"][: len(sizes)]
        )


def _rest(omitted: list[str]) -> list[str]:
    return [f"--report has {' and '.join(omitted)}."] * bool(omitted)


def _profile_columns(clusters: dict[str, Any], count: int) -> list[list[str]]:
    profiles = clusters.get("profiles", [])[:count]
    if not profiles:
        return []
    names = list(profiles[0]["medians"])
    numeric = [
        [clipped(name), *(number(profile["medians"][name], 5) for profile in profiles)]
        for name in (names if len(names) <= 4 else clusters["most_telling"])
    ]
    by_name = {
        name: [profile["commonest"][name] for profile in profiles]
        for name in profiles[0]["commonest"]
    }
    order = sorted(by_name, key=lambda name: -len({cell["value"] for cell in by_name[name]}))
    return numeric + [
        [
            clipped(name),
            *(f"{clipped(cell['value'], 12)} {cell['share']:4.0%}" for cell in by_name[name]),
        ]
        for name in order
    ]


def _show_crosstab(page: Page, classes: list[str], counts: list[list[int]]) -> None:
    columns = [["cluster", *map(str, range(len(counts)))]]
    columns += [
        [clipped(name), *(f"{row[at]:,}" if row[at] else "." for row in counts)]
        for at, name in enumerate(classes)
    ]
    if page.fitting(columns, 1) == len(columns):
        headers, *rows = zip(*columns, strict=True)
        page.table(headers, rows)
        return
    purest = [
        [
            cluster,
            clipped(classes[row.index(max(row))], 40) if any(row) else "-",
            f"{max(row) / max(sum(row), 1):.0%}",
        ]
        for cluster, row in enumerate(counts)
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
    lines += [("Sizes", listed((f"{size:,}" for size in found["sizes"]), 20))] * bool(
        found["sizes"]
    )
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
