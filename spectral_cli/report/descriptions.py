"""What each cluster is, in words: in full for `explain`, and in a line or two for the report."""

from typing import Any

from spectral_cli.errors import counted
from spectral_cli.report.tables import Page, clipped, number, packed, padded

Entry = dict[str, Any]
_SHOWN_TRAITS, _SHOWN_QUOTES = 6, 3
_BRIEF_LINES = 30  # for all clusters together; each has one to three
_NAME_WIDTH = 32
_INDENT = "  "
_UNSTABLE = 0.75  # Hennig's bound for a cluster that can be trusted


def trait_name(trait: Entry, width: int) -> str:
    """The column, with its level if it is a category."""
    name = clipped(trait["column"], width)
    name += f" and {len(trait['also'])} more" if "also" in trait else ""
    return f"{name}: {clipped(trait['level'], width)}" if "level" in trait else name


def trait_values(trait: Entry) -> list[str]:
    """Here, and among the other rows."""
    if trait["statistic"] == "share":
        return [percent(trait[key]) for key in ("value", "others")]
    if "range" in trait:
        return [" to ".join(_apart(trait[key])) for key in ("range", "others_range")]
    return _apart([trait["value"], trait["others"]])


def _apart(pair: list[Any]) -> list[str]:
    """With as few digits as tell the two values apart."""
    if isinstance(pair[0], str):
        return pair
    choices = ([number(value, digits) for value in pair] for digits in (3, 4, 6, 9, 13))
    return next((texts for texts in choices if texts[0] != texts[1]), [number(pair[0], 3)] * 2)


def percent(share: float) -> str:
    """0% and 100% mean none and all."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _phrase(trait: Entry, width: int) -> str:
    mean = "mean " * (trait["statistic"] == "mean")
    return f"{mean}{trait_name(trait, width)} {' vs '.join(trait_values(trait))}"


def _markers(entry: Entry) -> list[str]:
    return [trait["column"] for trait in entry["traits"] if trait.get("marker")]


def example_names(entry: Entry) -> list[str]:
    if "example_sides" in entry:
        return [f"{s} {e}" for s, e in zip(entry["example_sides"], entry["examples"], strict=True)]
    return [str(example) for example in entry["examples"]]


def caption(entry: Entry, most: int) -> list[str]:
    """The few words that name a cluster in a picture."""
    return [clipped(word, _NAME_WIDTH) for word in (entry["words"] or _markers(entry))[:most]]


def as_row(entry: Entry) -> Entry:
    """For CSV: semicolons separate the items of a cell."""
    row = {key: entry[key] for key in ("cluster", "size", "share")}
    row["traits"] = "; ".join(_phrase(trait, 1000) for trait in entry["traits"])
    row |= {"words": "; ".join(entry["words"]), "examples": "; ".join(example_names(entry))}
    row |= {key: entry[key] for key in ("stability", "conductance") if key in entry}
    return row | ({"truth": (entry["truth"] or {}).get("value")} if "truth" in entry else {})


def show_in_brief(page: Page, entries: list[Entry], hubs: bool) -> str:
    """A table of the clusters. Returns what a reader must know to read it."""
    names = ["cluster", *(str(entry["cluster"]) for entry in entries)]
    sizes = ["size", *(f"{entry['size']:,}" for entry in entries)]
    room = page.width - max(map(len, names)) - max(map(len, sizes)) - 4
    lines, texts, compared = min(_BRIEF_LINES // len(entries), 3) or 1, [], False
    for entry in entries:
        words = example_names(entry) if hubs else entry["words"] or _markers(entry)
        items = [clipped(word, _NAME_WIDTH) for word in words]
        phrases = [_phrase(t, _NAME_WIDTH) for t in entry["traits"] if not t.get("marker")]
        shown = packed(items, room, ", ")[:1]
        shown += packed(phrases, room, "; ")[: lines - len(shown)]
        compared |= len(shown) > bool(items)
        texts.append(shown)
    heading = "hubs" if hubs else "what sets it apart" if any(texts) else ""
    page.table([names[0], sizes[0], heading], zip(names[1:], sizes[1:], texts, strict=True), [2])
    return "Medians and shares, here vs the other rows." if compared else ""


def show_explanation(page: Page, explanation: Entry) -> None:
    entries = explanation["clusters"]
    tables = [[_trait_cells(t, page.width) for t in _shown_traits(e)] for e in entries]
    headers = ["", "here", "others", "effect"]
    rows = [headers, *(row for table in tables for row in table)]
    widths = [max(page.cells(row[at]) for row in rows) for at in range(len(headers))]
    widths[0] = min(widths[0], max(page.width - sum(widths[1:]) - 2 * len(headers), 8))
    for entry, table in zip(entries, tables, strict=True):
        page.raw("")
        for line in packed(
            _heading(entry, "node" if explanation["hubs"] else "row"), page.width, ", "
        ):
            page.raw(line, bold=True)
        _show_list(page, "Words", entry["words"])
        _show_list(page, "Markers", _markers(entry))
        for name, *values in [headers] * bool(table) + table:
            cells = [cell.rjust(width) for cell, width in zip(values, widths[1:], strict=True)]
            page.raw(_INDENT + "  ".join([padded(name, widths[0]), *cells]))
        _show_list(page, "Hubs" if explanation["hubs"] else "Typical", example_names(entry))
        for text in [*filter(None, dict.fromkeys(entry.get("example_texts", ())))][:_SHOWN_QUOTES]:
            page.raw(f'{_INDENT * 2}"{clipped(" ".join(text.split()), page.width - 6)}"')
        if truth := entry.get("truth"):
            _show_list(page, "Truth", [f"{truth['value']} {percent(truth['share'])}"])
    page.line()
    page.line(" ".join(_notes(explanation)), "dim")


def _shown_traits(entry: Entry) -> list[Entry]:
    """Markers give up half of the lines, if there are other traits."""
    markers = [trait for trait in entry["traits"] if "marker" in trait]
    others = entry["traits"][len(markers) :]
    kept = markers[: max(_SHOWN_TRAITS // 2, _SHOWN_TRAITS - len(others))]
    return (kept + others)[:_SHOWN_TRAITS]


def _trait_cells(trait: Entry, width: int) -> list[str]:
    name = trait_name(trait, width * 2 // 5) + " (mean)" * (trait["statistic"] == "mean")
    return [name, *trait_values(trait), f"{trait['effect']:.2f}"]


def _heading(entry: Entry, noun: str) -> list[str]:
    parts = [f"{counted(entry['size'], noun)} ({percent(entry['share'])})"]
    if (stability := entry.get("stability")) is not None:
        parts.append(f"stability {stability:.2f}" + " (unstable)" * (stability < _UNSTABLE))
    if entry.get("conductance") is not None:
        parts.append(f"conductance {entry['conductance']:.2f}")
    return [f"Cluster {clipped(str(entry['cluster']), 50)}: {parts[0]}", *parts[1:]]


def _show_list(page: Page, title: str, items: list[str]) -> None:
    margin = f"{_INDENT}{title:9}"
    for line in packed(items, page.width - len(margin), ", "):
        page.raw(margin + line)
        margin = " " * len(margin)


def _notes(explanation: Entry) -> list[str]:
    entries, notes = explanation["clusters"], []
    if traits := [trait for entry in entries for trait in _shown_traits(entry)]:
        notes += ["Numbers are medians unless marked."] * any(
            t["statistic"] == "median" for t in traits
        )
        notes += ["A range holds the middle 80%."] * any("range" in t for t in traits)
        notes.append("An effect of 1 tells the cluster from all other rows, and 0 from none.")
    if "conductance" in entries[0]:
        notes.append("Conductance is the share of a cluster's edge weight that leaves it.")
    if "stability" in entries[0]:
        notes.append("Stability is 1 if every refit finds the cluster again.")
    if explanation["sample_rows"] and not explanation["hubs"]:
        notes.append(f"Described from a sample of {explanation['sample_rows']:,} rows.")
    return notes
