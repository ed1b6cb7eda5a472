"""What a model makes of pictures, as in Figure 4.2 of the thesis, and sheets of such pictures."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from hpd_core.model.gaussians import Gaussians, blob_image
from hpd_core.model.parts import PartModel

TILE, GAP, CAPTION = 128, 2, 18


def tile(picture: Tensor) -> np.ndarray:
    """(channels, s, s) from 0 to 1 as uint8 RGB (TILE, TILE, 3). Of more than three channels, the first are shown."""
    pixels = picture[:3].expand(3, -1, -1).clamp(0, 1).mul(255).round().byte().permute(1, 2, 0).cpu().numpy()
    return cv2.resize(pixels, (TILE, TILE), interpolation=cv2.INTER_LINEAR)


def sheet_png(rows: Sequence[Sequence[np.ndarray]], titles: Sequence[str] = ()) -> bytes:
    """Tiles in a grid, with any titles above its columns."""
    margins = ((0, GAP), (0, GAP), (0, 0))
    sheet = np.vstack([np.hstack([np.pad(one, margins, constant_values=255) for one in row]) for row in rows])
    sheet = np.pad(sheet, ((CAPTION * bool(titles), 0), (0, 0), (0, 0)), constant_values=255)
    for column, title in enumerate(titles):
        place = column * (TILE + GAP) + 2, CAPTION - 5
        cv2.putText(sheet, title, place, cv2.FONT_HERSHEY_SIMPLEX, 0.42, (0, 0, 0), 1, cv2.LINE_AA)
    return cv2.imencode(".png", sheet[..., ::-1])[1].tobytes()


@torch.no_grad()
def panels_png(model: PartModel, crops: Tensor) -> bytes:
    """A row per crop: the leaves' centres, maps and Gaussians, each level's blobs, and the crop rebuilt."""
    leaves, logits = model.tree.leaves, model.logits(crops)
    parts = Gaussians.from_logits(logits, model.map_basis)
    blobs, colour = model.describe(parts, crops)
    wheel = np.linspace(235, 20, leaves.stop - leaves.start).astype(np.uint8)
    palette = cv2.applyColorMap(wheel, cv2.COLORMAP_TURBO).reshape(-1, 3)[:, ::-1].copy()

    def merged(maps: Tensor, size: int) -> Tensor:
        return blob_image(maps[:, leaves], torch.from_numpy(palette / 255).to(maps)[None]).unflatten(-1, (size, size))

    maps = (logits - logits.amax((-2, -1), keepdim=True)).exp().flatten(2)
    levels = model.blob_images(blobs, colour)
    columns = [
        crops,
        merged(maps, model.map_size),
        merged(blobs, model.blob_size),
        *levels,
        model.rebuild(blobs, colour),
    ]
    rows = [[tile(column[row]) for column in columns] for row in range(len(crops))]
    for row, centres in zip(rows, ((parts.mean[:, leaves] + 1) * TILE / 2).int().tolist(), strict=True):
        row.insert(1, row[0].copy())
        for centre, ink in zip(centres, palette.tolist(), strict=True):
            cv2.circle(row[1], centre, 2, ink, cv2.FILLED, cv2.LINE_AA)
    blob_titles = (f"blobs, level {depth + 1}" for depth in range(len(levels)))
    return sheet_png(rows, ["picture", "keypoints", "maps", "Gaussians", *blob_titles, "rebuilt"])
