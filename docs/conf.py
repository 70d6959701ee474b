"""Sphinx settings. Build with: sphinx-build -W docs docs/_build."""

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
