"""The key words of each cluster's free text."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from spectral_cli.explanation.markers import marking_columns
from spectral_cli.explanation.strata import Strata

LONGEST_TEXT = 2000  # characters of a cell that are read
# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
# These can be typical of a cluster, as "why" is of complaints, but they never name it.
_ENGLISH_FILLERS = """
    a about after again all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have having he her here him his how i if in into is it
    its just me more my of on or our please she should so some than that the their them then there
    these they this those to too us very was we were what when where which while who why will with
    would you your i'm i've i'd i'll it's that's there's what's you're
"""
_FILLERS = frozenset(_ENGLISH_FILLERS.split())


class _Separators(dict[int, str]):
    """For str.translate: all but letters, accents, digits and apostrophes become spaces."""

    def __missing__(self, code: int) -> str:
        character = "'" if chr(code) in "'’" else chr(code)
        inside = character == "'" or unicodedata.category(character)[0] in "LMN"
        self[code] = character if inside else " "
        return self[code]


_SEPARATORS = _Separators()


def words_in(text: str) -> list[str]:
    """In lower case. In a script without spaces, each pair of characters counts as a word."""
    if not text.isascii():
        text = _UNSPACED.sub(_in_pairs, unicodedata.normalize("NFC", text))
    return text.lower().translate(_SEPARATORS).replace(" '", " ").replace("' ", " ").split()


def _in_pairs(run: re.Match[str]) -> str:
    return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "


def key_words(texts: Sequence[str], strata: Strata, most: int) -> list[list[str]]:
    vocabulary: dict[str, int] = {}
    columns, ends = [], [0]
    for text in texts:
        columns += [vocabulary.setdefault(word, len(vocabulary)) for word in words_in(f" {text} ")]
        ends.append(len(columns))
    words = list(vocabulary)
    shape = (len(texts), len(words) + 1)
    present = sparse.csr_array((np.ones(len(columns), np.float32), columns, ends), shape=shape)
    present.sum_duplicates()
    naming = np.array([len(w) > 1 and not w.isdigit() and w not in _FILLERS for w in words], bool)
    naming &= np.bincount(present.indices, minlength=len(words)) > 1
    present.data = naming[present.indices].astype(np.float32)
    return [[words[at] for at in best] for best in marking_columns(present, strata, most)]
