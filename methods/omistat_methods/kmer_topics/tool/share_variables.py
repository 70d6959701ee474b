"""What `io.quantify_genomes` stores."""

from omistat_containers.arrays import Bools, Floats, Ints
from omistat_containers.runs import FEATURE, SAMPLE, Variable

N_READS: Variable[Ints] = Variable("n_reads", SAMPLE)
UNMATCHED: Variable[Floats] = Variable("unmatched_fraction", SAMPLE)
UNEXPLAINED: Variable[Floats] = Variable("unexplained_fraction", SAMPLE)
ERROR_RATE: Variable[Floats] = Variable("error_rate", SAMPLE)
DUPLICATES: Variable[Floats] = Variable("duplicate_fraction", SAMPLE)
DESIGN_EFFECT: Variable[Floats] = Variable("design_effect", SAMPLE)
AMBIGUOUS: Variable[Bools] = Variable("ambiguous", FEATURE)
SCALED: Variable[int] = Variable("scaled")

LAYERS = (
    *("lower", "upper", "se", "cell_share", "cell_lower", "cell_upper", "depth"),
    *("identity", "detected"),  # not in runs of schema 1
)
"""These belong to the table, as `X` does, and keep their plain names."""
