"""The options of `tl.topics`."""

from dataclasses import dataclass

from omistat_containers.errors import check_number

MOST_TOPICS = 500


@dataclass(frozen=True)
class TopicOptions:
    """As `tl.topics` documents them."""

    n_topics: int | None
    model: str
    min_count: int | None
    n_starts: int
    max_topics: int

    def __post_init__(self) -> None:
        if self.n_topics is not None:
            check_number("n_topics", self.n_topics, 1, MOST_TOPICS, whole=True)
        if self.min_count is not None:
            check_number("min_count", self.min_count, 1, whole=True)
        check_number("n_starts", self.n_starts, 0, 10_000, whole=True)
        check_number("max_topics", self.max_topics, 1, MOST_TOPICS, whole=True)
