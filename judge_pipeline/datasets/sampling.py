"""The seeded order in which rows are picked."""

from hashlib import blake2b

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def sample_ranks(rows: pd.DataFrame, has_ids: bool, seed: int) -> NDArray[np.uint64]:
    """A hash of each row's identity; a sample takes the lowest. Stored runs rely on these values never changing."""
    identities = rows["id" if has_ids else "task_hash"].tolist()
    digests = b"".join([blake2b(f"{seed}:{identity}".encode(), digest_size=8).digest() for identity in identities])
    return np.frombuffer(digests, dtype="<u8").astype(np.uint64)


def drawn(rows: pd.DataFrame, has_ids: bool, size: int, seed: int) -> NDArray[np.bool_]:
    """The rows that a sample takes. It finds the same ones again among any rows that include them, in their order."""
    taken = np.zeros(len(rows), bool)
    taken[np.argsort(sample_ranks(rows, has_ids, seed), kind="stable")[:size]] = True
    return taken
