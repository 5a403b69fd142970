"""The statistics by which LeRobot normalises a feature, in the shapes that it expects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Statistics = dict[str, list[Any]]
_QUANTILES = {"min": 0.0, "max": 1.0, "q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}


def of_rows(rows: NDArray[Any]) -> Statistics:
    """Of each dimension of a feature."""
    values = rows.reshape(len(rows), -1).astype(float)
    found = dict(zip(_QUANTILES, np.quantile(values, list(_QUANTILES.values()), axis=0), strict=True))
    found |= {"mean": values.mean(axis=0), "std": values.std(axis=0)}
    return {name: figure.tolist() for name, figure in found.items()} | {"count": [len(rows)]}


def of_pictures(histogram: NDArray[np.int64], count: int) -> Statistics:
    """Of each channel of `count` pictures, from 0 to 1."""
    levels = np.broadcast_to(np.arange(256) / 255, histogram.shape)
    quantiles = np.quantile(levels, list(_QUANTILES.values()), axis=1, weights=histogram, method="inverted_cdf")
    mean = np.average(levels, axis=1, weights=histogram)
    variance = np.average((levels - mean[:, None]) ** 2, axis=1, weights=histogram)
    found = dict(zip(_QUANTILES, quantiles, strict=True)) | {"mean": mean, "std": np.sqrt(variance)}
    return {name: figure.reshape(-1, 1, 1).tolist() for name, figure in found.items()} | {"count": [count]}
