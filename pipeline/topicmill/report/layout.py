"""Places for topics on a page, such that those alike are close and none hides another."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from topicmill_kernels.vector.arrays import Doubles

_CELLS_PER_TOPIC, _ASPECT = 1.45, 1.3
_MIN_FOR_TSNE, _MAX_EXACT = 5, 200


def places(distances: Doubles) -> Doubles:
    """(K, 2): a t-SNE embedding, moved to the nearest free cells of a honeycomb of spacing 1."""
    n_topics = len(distances)
    n_rows = max(1, round(np.sqrt(_CELLS_PER_TOPIC * n_topics / _ASPECT / np.sqrt(0.75))))
    rows, columns = np.indices((n_rows, int(np.ceil(_CELLS_PER_TOPIC * n_topics / n_rows))))
    cells = np.column_stack([(columns + rows % 2 / 2).ravel(), np.sqrt(0.75) * rows.ravel()])
    if n_topics < _MIN_FOR_TSNE or not distances.any():
        return cells[:n_topics]
    points = _embedding(distances)
    points -= points.min(axis=0)
    points *= cells.max(axis=0) / np.maximum(points.max(axis=0), 1e-12)
    chosen = cells[linear_sum_assignment(cdist(points, cells, "sqeuclidean"))[1]]
    return chosen - chosen.min(axis=0)


def correlation_places(correlations: Doubles) -> Doubles:
    return places(np.sqrt(np.maximum(1 - correlations, 0)))


def arc(start: Doubles, end: Doubles) -> Doubles:
    """Points of a link, which bows so as not to run through the cells in line with its ends."""
    along, (x, y) = np.linspace(0, 1, 11)[:, None], end - start
    length = np.hypot(x, y)
    bow = min(0.3 * (length - 1), 0.48) / length * np.array([-y, x])
    return start + along * (end - start) + 4 * along * (1 - along) * bow


def _embedding(distances: Doubles) -> Doubles:
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    n_topics = len(distances)
    tsne = TSNE(
        metric="precomputed",
        perplexity=float(np.clip(n_topics / 6, 2, 15)),
        init="random",
        method="exact" if n_topics <= _MAX_EXACT else "barnes_hut",
        learning_rate=max(n_topics / 12, 5),
        max_iter=500,
        random_state=0,
    )
    with threadpool_limits(1):  # threads would reorder its sums
        points = tsne.fit_transform(distances).astype(np.float64)
    points -= points.mean(axis=0)
    return points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way runs across
