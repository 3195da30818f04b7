"""Finding an object to cut out of an unlabelled photo."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SIDE = 112
_SMALLEST_SHARE = 0.03
_ROUNDS = 2


def cut_out(image: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """The (H, W) mask, never empty, of what GrabCut takes for the main object of an (H, W, 3) photo.

    Where it misses the object, the mask is still a region whose outline follows real edges, which also makes a target.
    """
    small = cv2.resize(image, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.uint8)
    region = _grab(small, core=0)
    if region.mean() < _SMALLEST_SHARE:
        region = _grab(small, core=0.25)
    mask = cv2.resize(region, image.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return mask >= mask.max() / 2


def _grab(image: NDArray[np.uint8], core: float) -> NDArray[np.float32]:
    """GrabCut's largest region, given that the middle is probably the object and within `core` certainly is."""
    cubes = np.abs(np.linspace(-1, 1, _SIDE)) ** 3
    radius = np.cbrt(cubes[:, None] + cubes)
    rings = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD, cv2.GC_BGD]
    labels = np.array(rings, np.uint8)[np.digitize(radius, [core, 0.6, 0.97])]
    cv2.setRNGSeed(0)  # Its colour models start from k-means.
    cv2.grabCut(image, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), _ROUNDS, cv2.GC_INIT_WITH_MASK)
    foreground = np.isin(labels, rings[:2]).astype(np.uint8)
    _, parts = cv2.connectedComponents(cv2.medianBlur(foreground, 3))
    largest = 1 + np.bincount(parts.ravel(), minlength=2)[1:].argmax()
    return (parts == largest).astype(np.float32)
