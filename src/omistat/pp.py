"""Filter and transform."""

from omistat_methods.preprocessing.filters import *
from omistat_methods.preprocessing.imputation import *
from omistat_methods.preprocessing.linkage import *
from omistat_methods.preprocessing.transforms import *
from omistat_methods.preprocessing.zeros import *
