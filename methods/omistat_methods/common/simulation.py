"""What the simulators share."""

import pandas as pd


def numbered(noun: str, count: int) -> pd.Index:
    """Ids such as sample01, padded so that they sort in order."""
    width = len(str(count))
    return pd.Index([f"{noun}{number:0{width}}" for number in range(1, count + 1)], dtype=object)
