"""Small generated training data, and the settings of a network that trains in moments."""

import numpy as np
from PIL import Image

TINY = {"channels": "8,8,8,8,8", "template_size": 87, "search_size": 119, "batch": 4}
BOX = [20, 12, 24, 16]


def options(**settings):
    return [text for key, value in (TINY | settings).items() for text in ("--set", f"{key}={value}")]


def blobs(random, size=(96, 64)):
    coarse = random.integers(0, 256, (size[1] // 16, size[0] // 16, 3), dtype=np.uint8)
    return np.array(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=95)


def frames(folder, names):
    random = np.random.default_rng(0)
    for name in names:
        save(folder / name, blobs(random))


def videos(root, count=3, length=6, seed=0):
    """Sequences in which a chequered target darts about and changes colour, which an untrained network loses."""
    random, chequers = np.random.default_rng(seed), (np.indices((40, 40)) // 5).sum(0) % 2
    for video in range(count):
        scenery, place, boxes = blobs(random, (192, 160)), np.array([76, 60]), []
        for frame in range(length):
            x, y = place = np.clip(place + random.choice([-14, 14], 2), 8, [144, 112])
            image = scenery.copy()
            image[y : y + 40, x : x + 40] = random.permutation(random.integers([[0], [170]], [[86], [256]], (2, 3)))[
                chequers
            ]
            save(root / f"video{video}" / f"{frame + 1}.jpg", image)
            boxes.append([x + 1, y + 1, 40, 40])
        np.savetxt(root / f"video{video}" / "groundtruth.txt", boxes, "%d", ",")
    return root
