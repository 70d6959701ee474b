"""Where the example data are published, and the cache that keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from omistat_containers.errors import InputError, optional_import
from omistat_containers.messages import Function

HOSTS = {"github": "https://raw.githubusercontent.com", "salsa": "https://salsa.debian.org"}


@dataclass(frozen=True)
class Published:
    """A folder of published files."""

    host: str
    folder: str
    sha256: Mapping[str, str]
    subfolder: str = ""
    """In the cache."""

    def fetch(self, name: str, cache: str | Path | None) -> Path:
        """A file in the cache, downloaded unless it is there and whole."""
        pooch = optional_import("pooch", extra="datasets", purpose="Example data")
        url, place = f"{HOSTS[self.host]}/{self.folder}/{name}", Path(self.subfolder, name)
        store = pooch.create(
            path=cache or pooch.os_cache("omistat"),
            env=None if cache else "OMISTAT_DATA",
            base_url="",
            registry={place.as_posix(): self.sha256[name]},
            urls={place.as_posix(): url},
        )
        try:
            return Path(store.fetch(place.as_posix()))
        except (OSError, ValueError) as error:
            cause = (
                "the download differs from the published file"
                if isinstance(error, ValueError)
                else "you may be offline, or unable to write to the cache"
            )
            raise InputError(
                f"Could not get {name}: {cause}.",
                f"Save {url} as {str(store.abspath / place)!r} yourself.",
                ("The simulated data of ", Function("sim"), " need no download."),
            ) from error


MIRKAT = Published(
    "github",
    "cran/MiRKAT/7458a2346404eb5e6cde863bf2de58a8b9675837/data",
    {
        "throat.otu.tab.rda": "995d27c4692ba019e49239b59ab97e70b668561ab192f50913dd4f72c25d7bae",
        "throat.meta.rda": "76bb904b805de456a23977a519844ee96a7d10e9969fec825fcdc5bbb7643d99",
        "throat.tree.rda": "8e77b5390988a0f27b31e69d1e11e5f466dc96e9f595910cf2db69602d118a55",
    },
)
SURVBAL = Published(
    "github",
    "yinglia/SurvBal/ad1a218d52ba2d363a81d3abefe9423030d06efb/data",
    {
        "bacteria.RData": "918f29d937ee752ea8fd29ad54fc542259a368413a4f29dd95eef48a572d097d",
        "gvhd.RData": "a42b6bb51230f90656f21efefb8f6c720ef2b9409c67b9eee798bd94116bbde3",
    },
)
FAMT = Published(
    "github",
    "cran/FAMT/70dd8d93846df487f2808e6f4697bbb1177ad41a/data",
    {
        "expression.rda": "1372577f8dc97dcea4cb508f5483de76575bd01e4d9c37c4df49bcfad0b86039",
        "covariates.rda": "55b32df8fad95c5e3e68111902ac739dd8bb7ef6c198f5d8c8f2412925c7cb24",
        "annotations.rda": "3ec190ea5fe791b882a4b7db2fd9a1136f90f15becabd3975322624e2c110fe6",
    },
)
FINDR = Published(
    "github",
    "lingfeiwang/findr-python/HEAD/findr/data/geuvadis",
    {
        "dt.dat": "ea1b39996e15a8eadd30f4e122f9a731bee2144e27caddc4d957c20b093a1a0d",
        "dgt.dat": "788b67f236ed77527929b77617e564dfd7567fdc07c3e0de3a11c8cb3aa3b27c",
        "namest.txt": "37354ea180962cb2ebc4103d349d3690b8f646e105962bab31b3bbb643623b3d",
    },
    "geuvadis",
)
MVLEARN = Published(
    "github",
    "mvlearn/mvlearn/558ae2b01bd10ca5ceff74cffb0786ac2980f188/mvlearn/datasets/nutrimouse",
    {
        "gene.csv": "748e812201997346d35eb42d69e7223f6850e845ec16a7765fb707700d401e39",
        "lipid.csv": "e38aefa5dc7ab37552edb5e8944045788e196ec80b1499cf02b6fc348c86125c",
        "diet.csv": "13fe6f9fcd0c6deeb7afa11cde61cbec3f0ba5fcd1e6f641b83196784559f7fd",
        "genotype.csv": "6b483fae78cdd684d6cae7cb75f0a8553bc85006e2dca7775c2a113a4908586d",
    },
    "nutrimouse",
)
GASIC = Published(
    "salsa",
    "med-team/gasic/-/raw/debian/0.0.r19-8/debian/tests/data",
    {
        "reads/SRR059298_subset.fastq.gz": (
            "444d32e3b4c6c08a4f4500f258677e5f115a79dd6d03f829677fe9d0876cf36a"
        ),
        "genomes/dwv.fasta.gz": "7454ce52e394131af2cdb5690ddeda9c4adc01b47a9d4a6f1fb4eda34019c61a",
        "genomes/vdv1.fasta.gz": "bee3317eae432068e0d898868f0a1feba813842ab1402ca3f8cc9a176abf4a48",
        "genomes/vdv1dwv5.fasta.gz": (
            "c81d7b5a7a5e6c44cca79d65b25e4cb4e78c665f2132c29623524e7d6bee08b1"
        ),
        "genomes/vdv1dwv9.fasta.gz": (
            "0d6a3c8dd68be789aa48487b0dcc71cdcf99d3e941426b40b75b0f96e315332e"
        ),
    },
    "bee_viruses",
)
