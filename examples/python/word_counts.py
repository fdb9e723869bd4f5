"""Compares the energy of counting words in one process and in a pool.

    python3 word_counts.py
"""

import multiprocessing
import random
from collections import Counter

import prony


def make_text(seed: int) -> str:
    return " ".join(random.Random(seed).choices([f"word{i}" for i in range(5000)], k=100_000))


def count_words(text: str) -> Counter[str]:
    return Counter(text.split())


def main() -> None:
    with prony.region("generate"):
        texts = [make_text(seed) for seed in range(4)]
    with prony.region("count"):
        with prony.region("one process"):
            alone = list(map(count_words, texts))
        with prony.region("pool"), multiprocessing.Pool(2) as pool:
            together = pool.map(count_words, texts)
    assert alone == together


if __name__ == "__main__":
    with prony.measure(report=print):
        main()
    print(prony.regions())
