"""Keep mudata's own notices from reaching omistat's users."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quiet_mudata() -> Iterator[None]:
    """Silence mudata's notices of its own future, and of feature ids shared by modalities."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="mudata")
        warnings.filterwarnings("ignore", message=".*var_names.*")
        yield
