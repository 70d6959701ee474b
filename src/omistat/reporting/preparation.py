"""The `pp` steps that a command or a form can put before an analysis."""

from omistat_containers.messages import Argument, Function, Mention
from omistat_methods.common.calls import Call, Data

TRANSFORMS = {"log-cpm": "pp.log_cpm", "clr": "pp.clr"}

_AS_ARGUMENTS = {
    **{function: Argument("transform", word) for word, function in TRANSFORMS.items()},
    "pp.impute_knn": Argument("impute", True),
    "pp.agglomerate": Argument("rank"),
}


def as_argument(mention: Mention) -> Argument | None:
    """The option or field that does what a message mentions, if there can be one."""
    if isinstance(mention, Function):
        return _AS_ARGUMENTS.get(mention.name)
    return mention if isinstance(mention, Argument) else None


def preparation(transform: str | None, impute: bool | None, mod: str | None) -> list[Call]:
    """The calls for the two choices."""
    steps = [transform and TRANSFORMS[transform], impute and "pp.impute_knn"]
    return [Call(step, (Data(),), {"mod": mod} if mod else {}) for step in steps if step]
