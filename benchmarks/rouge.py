"""ROUGE of the quoting writer against people's meeting summaries, beside the first sentences at the same length."""

import argparse
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from peers.corpora import Data, DataError
from rouge_score.rouge_scorer import RougeScorer

from recapper import summarize
from recapper.evaluation import rouge
from recapper.text.clip import words_within
from recapper.text.tokens import estimate

NAMES = ["rouge1", "rouge2", "rougeL"]
RESAMPLES = 2000
Pair = tuple[str, str]  # a source and its reference summary


def vcsum(data: Data) -> Iterator[Pair]:
    for segment in data.records("vcsum"):
        turns = zip(segment["speaker"], segment["context"], strict=True)
        yield "\n".join(f"发言人{who}：{''.join(said)}" for who, said in turns), segment["discussion"]


def qmsum(data: Data) -> Iterator[Pair]:
    for meeting in data.records("qmsum"):
        source = "\n".join(f"{turn['speaker']}: {turn['content']}" for turn in meeting["meeting_transcripts"])
        yield source, meeting["general_query_list"][0]["answer"]


def interval(differences: list[float]) -> str:
    """95%, by a paired bootstrap."""
    draw = random.Random(0)
    means = sorted(fmean(draw.choices(differences, k=len(differences))) for _ in range(RESAMPLES))
    return f"{fmean(differences):+.3f} ({means[RESAMPLES // 40]:+.3f} to {means[-RESAMPLES // 40]:+.3f})"


def rows(name: str, pairs: list[Pair]) -> Iterator[str]:
    quoted = [summarize(source, max_tokens=estimate(reference)).text for source, reference in pairs]
    leading = [words_within(source, estimate(text), estimate) for (source, _), text in zip(pairs, quoted, strict=True)]
    f1 = []
    for writer, texts in (("Quoting writer", quoted), ("First sentences", leading)):
        scores = [rouge(text, reference) for text, (_, reference) in zip(texts, pairs, strict=True)]
        f1.append([[score[metric].f1 for score in scores] for metric in NAMES])
        means = " | ".join(f"{fmean(column):.3f}" for column in f1[-1])
        yield f"| {name} ({len(pairs)}) | {writer} | {fmean(map(estimate, texts)):.0f} | {means} |"
    gaps = ([a - b for a, b in zip(*columns, strict=True)] for columns in zip(*f1, strict=True))
    yield f"| | Difference | | {' | '.join(map(interval, gaps))} |"


def agreement(pairs: list[Pair]) -> str:
    scorer, started = RougeScorer(NAMES, use_stemmer=True), time.process_time()
    theirs = [scorer.score(source, reference) for source, reference in pairs]
    halfway = time.process_time()
    ours = [rouge(reference, source) for source, reference in pairs]
    times = f"{time.process_time() - halfway:.2f} s of CPU against {halfway - started:.2f} s"
    both = zip(ours, theirs, strict=True)
    gap = max(abs(a - b) for our, their in both for name in NAMES for a, b in zip(our[name], their[name], strict=True))
    words = sum(len(source.split()) for source, _ in pairs)
    return f"On {words:,} English words, the largest difference from rouge-score is {gap:.0e}, in {times}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    data = Data(parser.parse_args().data)
    sets = {"VCSum": list(vcsum(data)), "QMSum": list(qmsum(data))}
    if not all(sets.values()):
        parser.error(f"the files in {data.folder} hold no records of vcsum or of qmsum")
    print("| Data | Summary | Tokens | ROUGE-1 | ROUGE-2 | ROUGE-L |\n" + "|---" * 6 + "|")
    for name, pairs in sets.items():
        print(*rows(name, pairs), sep="\n")
    print(f"\n{agreement(sets['QMSum'])}")


if __name__ == "__main__":
    try:
        main()
    except DataError as error:
        sys.exit(str(error))
