"""What SurvBal's plots share. Each says how far its run can be trusted."""

from typing import TYPE_CHECKING

import numpy as np

from omistat_containers.runs import Run
from omistat_methods.common.drawing import BLUE, PALETTE, RED
from omistat_methods.survbal.results.findings import verdict
from omistat_methods.survbal.results.stored_model import has_signature
from omistat_methods.survbal.tool import variables as v

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def ramp(count: int) -> list[str]:
    """Colours from the lowest risk to the highest."""
    return [BLUE, *np.resize(PALETTE[2:], max(count - 2, 0)), RED][:count]


def set_title(ax: "Axes", run: Run, subject: str) -> None:
    """The subject, and under it the verdict."""
    judged = verdict(run)
    if has_signature(run) and "p =" in judged:  # or it would pass for a verdict on the balance
        judged = f"{'risk score' if v.N_TRAINED_ON in run else 'association'} {judged}"
    ax.set_title(f"{subject}\n{judged[0].upper()}{judged[1:]}", loc="center", fontsize="medium")
