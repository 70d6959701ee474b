"""What a run of `tl.mirkat` stores."""

from omistat_containers.arrays import Array, Floats
from omistat_containers.runs import Variable

METHOD = "mirkat"
_KERNEL = "kernel"

OMNIBUS: Variable[float] = Variable("pvalue")
EXCHANGE: Variable[str] = Variable("exchange")
N_SUBJECTS: Variable[int] = Variable("n_subjects")
DEPTH_RATIO: Variable[float] = Variable("depth_ratio")
"""The largest factor by which a sample was thinned for the test: 1 if none was."""

KERNEL: Variable[Array] = Variable(_KERNEL, _KERNEL)
KERNEL_SHARE: Variable[Floats] = Variable("kernel_r2", _KERNEL)
KERNEL_PSEUDO_F: Variable[Floats] = Variable("kernel_pseudo_f", _KERNEL)
KERNEL_PVALUE: Variable[Floats] = Variable("kernel_pvalue", _KERNEL)
