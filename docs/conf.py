"""Sphinx settings. Build with: sphinx-build -W docs docs/_build."""

import os
import re
from pathlib import Path

import omistat

project = "omistat"
author = "the omistat developers"
copyright = f"2027, {author}"
release = omistat.__version__

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "jupyter_execute"]
html_theme = "furo"

autodoc_typehints = "none"
napoleon_use_rtype = False
default_role = "literal"
myst_heading_anchors = 3
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_output_stderr = "remove"  # progress bars; the summaries repeat any warning
os.environ.pop("MPLBACKEND", None)  # under another backend the tutorials would show no figures


def _has_data(page):
    """Whether a tutorial's data are in the cache of om.datasets, or can be downloaded."""
    try:
        for name in set(re.findall(r"om\.datasets\.(\w+)\(", page.read_text("utf-8"))):
            getattr(omistat.datasets, name)()
    except omistat.InputError:
        if os.environ.get("OMISTAT_REQUIRE_DATA"):
            raise
        return False
    return True


# Without its data a tutorial shows its code alone.
_tutorials = Path(__file__).with_name("tutorials").glob("*.md")
nb_execution_excludepatterns = [
    f"tutorials/{page.name}" for page in _tutorials if not _has_data(page)
]
