"""The options of `tl.ascend`, which check themselves."""

from dataclasses import dataclass
from functools import partial

from omistat_containers.errors import InputError, check_number
from omistat_containers.messages import Argument
from omistat_methods.ascend.bootstrap import Procedure
from omistat_methods.ascend.published.discovery import discover
from omistat_methods.ascend.published.settings import SweepSettings
from omistat_methods.ascend.weighing.rounds import weigh_ancestry


@dataclass(frozen=True)
class AscendOptions:
    """What decides the analysis, apart from the data."""

    fdr: float
    cis_window: float | None
    has_position_table: bool
    prescreen: float
    n_boot: int
    sweeps: SweepSettings | None
    """None in the default mode."""

    def __post_init__(self) -> None:
        check_number("fdr", self.fdr, 0, 1, exclusive=True)
        check_number("prescreen", self.prescreen, 1e-300, 1)
        check_number("n_boot", self.n_boot, 0, 100_000, whole=True)
        if self.cis_window is not None:
            check_number("cis_window", self.cis_window, 0)
        elif self.has_position_table:
            raise InputError(
                "A table of positions was given, but not how near a marker must be to be cis.",
                (
                    "Give that distance in the table's units with ",
                    Argument("cis_window"),
                    ", such as 1000000 bases in humans or 20000 in a yeast cross.",
                ),
                argument="cis_window",
            )

    @property
    def published(self) -> bool:
        """Whether the authors' procedure is wanted."""
        return self.sweeps is not None

    @property
    def procedure(self) -> Procedure:
        """The mode's analysis, in a form that can be sent to workers."""
        if self.sweeps is None:
            return partial(weigh_ancestry, fdr=self.fdr)
        return partial(discover, settings=self.sweeps)
