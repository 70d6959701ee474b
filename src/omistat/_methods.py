"""The one list of methods, in the order in which every interface offers them."""

from omistat_containers.errors import InputError
from omistat_methods.ascend.method import ASCEND
from omistat_methods.associate.method import ASSOCIATE
from omistat_methods.caft.method import CAFT, CAFT_ESTIMATE
from omistat_methods.common.method import Method
from omistat_methods.famt.method import FAMT, REMOVE_FACTORS
from omistat_methods.kmer_topics.method import QUANTIFY, TOPICS
from omistat_methods.mirkat.method import MIRKAT
from omistat_methods.survbal.method import MIRKATS, SCORE_BALANCE, SURVBAL

METHODS = [
    CAFT,
    CAFT_ESTIMATE,
    SURVBAL,
    SCORE_BALANCE,
    MIRKATS,
    FAMT,
    REMOVE_FACTORS,
    ASCEND,
    ASSOCIATE,
    MIRKAT,
    TOPICS,
    QUANTIFY,
]


def declared(name: str) -> Method:
    """The method whose runs store that name."""
    for method in METHODS:
        if method.name == name:
            return method
    raise InputError(f"A stored run is of {name!r}, a newer method.", "Upgrade omistat.")
