"""What a summary or a context lost, and which settings lose least. docs/evaluation.md explains each name."""

from recapper.evaluation.case import Case, Detail
from recapper.evaluation.gate import Gate, baseline_of
from recapper.evaluation.judging import Comparison, Judgement, acompare, ajudge, compare, judge
from recapper.evaluation.probes import Probe
from recapper.evaluation.rouge import Score, rouge
from recapper.evaluation.scoring import Evaluation, aevaluate, evaluate
from recapper.evaluation.tuning import Trial, Tuning

__all__ = [
    "Case",
    "Comparison",
    "Detail",
    "Evaluation",
    "Gate",
    "Judgement",
    "Probe",
    "Score",
    "Trial",
    "Tuning",
    "acompare",
    "aevaluate",
    "ajudge",
    "baseline_of",
    "compare",
    "evaluate",
    "judge",
    "rouge",
]
