"""Writes the made-up samples beside this file: python sample_data/make_samples.py [FOLDER]"""

import csv
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.random import RandomState  # its stream is fixed across numpy's releases
from numpy.typing import NDArray

Rows = Iterable[Sequence[object]]

# Share of the customers; typical orders a year, basket, discount and years; channel; churn rate.
SEGMENTS = [
    (0.40, (4, 35, 8, 2), "web", 0.35),
    (0.28, (30, 45, 6, 7), "store", 0.04),
    (0.20, (14, 22, 38, 3), "app", 0.22),
    (0.12, (9, 320, 14, 5), "phone", 0.08),
]
# For each topic, three lists of phrases; a ticket has one phrase from each.
TOPICS = [
    "my invoice|the last payment|our monthly bill;was charged twice|shows the wrong amount|"
    "includes an extra fee;please refund it|I want a refund|correct the charge",
    "my password|the login code|our account sign-in;is rejected|has expired|is locked;"
    "please reset it|I need a reset link|unlock the account",
    "my parcel|the last delivery|our package;has not arrived|is three days late|"
    "went to another address;where is the courier|send the tracking number|please ship it again",
    "the app|the latest update|the mobile screen;crashes on start|freezes all the time|"
    "shows an error;is this a bug|I tried to reinstall|please fix the crash",
    "my subscription|the premium plan|our yearly contract;is too expensive|renews next week|"
    "is no longer needed;please cancel it|how do I cancel|I want to downgrade",
]


def _points(points: NDArray, shapes: NDArray) -> Iterator[Sequence[object]]:
    yield "x", "y", "shape"
    for (x, y), shape in zip(points, shapes, strict=True):
        yield f"{x:.3f}", f"{y:.3f}", shape


def rings(rng: RandomState) -> Rows:
    which, angle = rng.choice(3, 900, p=[1 / 6, 2 / 6, 3 / 6]), rng.uniform(0, 2 * np.pi, 900)
    points = np.c_[np.cos(angle), np.sin(angle)] * (which[:, None] + 1)
    names = np.array(["inner", "middle", "outer"])[which]
    return _points(points + rng.normal(0, 0.09, points.shape), names)


def moons(rng: RandomState) -> Rows:
    which, angle = rng.randint(2, size=400), rng.uniform(0, np.pi, 400)
    points = np.c_[np.cos(angle), np.sin(angle)]
    points = np.where(which[:, None], np.array([1, 0.5]) - points, points)
    names = np.array(["upper", "lower"])[which]
    return _points(points + rng.normal(0, 0.07, points.shape), names)


def network(rng: RandomState) -> Rows:
    team = np.arange(120) % 4
    chance = np.where(team[:, None] == team, 0.25, 0.015)
    edges = np.argwhere(np.triu(rng.uniform(size=chance.shape) < chance, 1))
    return [("source", "target"), *((f"n{tail}", f"n{head}") for tail, head in edges)]


def teams(_: RandomState) -> Rows:
    return [("node", "team"), *((f"n{node}", "ABCD"[node % 4]) for node in range(120))]


def customers(rng: RandomState) -> Rows:
    yield "customer_id", "orders", "basket", "discount_pct", "years", "channel", "churned"
    channels = [segment[2] for segment in SEGMENTS]
    for row, own in enumerate(rng.choice(4, 600, p=[segment[0] for segment in SEGMENTS])):
        _, typical, channel, churn = SEGMENTS[own]
        orders, basket, discount, years = typical * rng.lognormal(0, (0.25, 0.25, 0.2, 0.35))
        yield (
            f"C{1001 + row}",
            round(orders),
            f"{basket:.2f}",
            f"{discount:.1f}",
            f"{years:.1f}",
            channel if rng.uniform() < 0.7 else rng.choice(channels),
            "yes" if rng.uniform() < churn else "no",
        )


def tickets(rng: RandomState) -> Rows:
    """A vector is its topic's direction plus noise, at length 1. No language model is involved."""
    yield "ticket_id", "text", "embedding"
    directions = rng.normal(size=(len(TOPICS), 32))
    for row, own in enumerate(rng.choice(5, 300, p=[0.3, 0.25, 0.2, 0.15, 0.1])):
        thing, fault, wish = (rng.choice(part.split("|")) for part in TOPICS[own].split(";"))
        vector = directions[own] + rng.normal(0, 0.8, 32)
        elements = ",".join(f"{value:.2f}" for value in vector / np.linalg.norm(vector))
        yield f"T{row + 1:03}", f"{thing.capitalize()} {fault}; {wish}", f"[{elements}]"


def cells(rng: RandomState) -> Rows:
    """Poisson counts of 150 genes. Each of three types of cell has ten marker genes."""
    yield "barcode", *(f"G{gene + 1}" for gene in range(145)), *(f"MT-{n}" for n in range(1, 6))
    usual = rng.lognormal(-2.2, 1.2, 150)
    for row, own in enumerate(rng.choice(3, 240, p=[0.5, 0.3, 0.2])):
        rates = usual + 2.5 * (np.arange(150) // 10 == own)
        yield f"cell{row + 1:03}", *rng.poisson(rates * rng.lognormal(0, 0.4))


def distances(rng: RandomState) -> Rows:
    """The number of sites, of 400, at which 36 strains of three lineages differ."""
    names = [f"strain{strain + 1:02}" for strain in range(36)]
    ancestors = rng.uniform(size=(3, 400)) < 0.08
    strains = ancestors[rng.permutation(36) % 3] ^ (rng.uniform(size=(36, 400)) < 0.02)
    differences = (strains[:, None] != strains).sum(axis=2)
    return [("", *names), *((name, *row) for name, row in zip(names, differences, strict=True))]


def main(folder: Path) -> None:
    rng = RandomState(0)
    makers = {"rings": rings, "moons": moons, "network": network, "network.teams": teams}
    makers |= {"customers": customers, "tickets": tickets, "cells": cells, "distances": distances}
    for name, make in makers.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(make(rng))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
