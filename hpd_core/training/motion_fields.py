"""Where limbs are, and how they move: fields (3, FIELD_SIZE, FIELD_SIZE) of saliency and optical flow.

Flow is in the crop's coordinates, from -1 to 1.
"""

import cv2
import numpy as np

from hpd_core.video.footage import spread_indices

FIELD_SIZE, FLOW_SIZE = 64, 256
SAMPLED = 200
FAINTEST_LIMB, NOISE = 0.45, 0.2
"""Shares of the strongest departure from the usual picture: dimmer limbs are not amplified, and less is ignored."""


def _field(saliency: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(1)
    size = min(FLOW_SIZE, 2 * len(first))
    pair = (cv2.resize(one.astype(np.uint8), (size, size)) for one in (first, second))
    flow = estimator.calc(*pair, None) * 2 / size  # type: ignore[call-overload]
    layers = (saliency.astype(np.float32), flow[..., 0], flow[..., 1])
    return np.array([cv2.resize(one, (FIELD_SIZE,) * 2, interpolation=cv2.INTER_AREA) for one in layers], np.float16)


def fields_of_animal(crops: np.ndarray, later: np.ndarray, contrast: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """All of a roaming animal is salient, unless part is out of view. What is not seen of it moves with the rest.

    Pictures are (n, 1, s, s).
    """
    each = zip(contrast[:, 0].clip(0, 1) ** 2, crops[:, 0], later[:, 0], strict=True)
    saliency, flow = np.split(np.array([_field(*one) for one in each], np.float32), [1], axis=1)
    mean = (saliency * flow).sum((2, 3), keepdims=True) / (saliency.sum((2, 3), keepdims=True) + 1e-6)
    flow = mean + (flow - mean) * (2 * saliency).clip(max=1)
    return np.concatenate([saliency * whole[:, None, None, None], flow], axis=1).astype(np.float16)


def fields_of_limbs(crops: np.ndarray, later: np.ndarray, recording: np.ndarray) -> np.ndarray:
    """In whole pictures (n, channels, s, s), rig and body stay. Limbs depart from the usual picture, and move.

    `recording` has pictures from all of it, however few `crops` are wanted.
    """
    some = recording[spread_indices(len(recording), SAMPLED)].mean(axis=1, dtype=np.float32)
    usual = np.median(some, axis=0)
    sign = np.sign(((some - usual) ** 3).sum()) or 1
    reach = cv2.dilate(np.quantile(sign * (some - usual), 0.98, axis=0), np.ones((9, 9)))
    reach = cv2.GaussianBlur(reach, (0, 0), 3).clip(max(1, FAINTEST_LIMB * reach.max()))
    fields = []
    for pair in zip(crops, later, strict=True):
        departures = (cv2.GaussianBlur(sign * (one.mean(axis=0) - usual) / reach, (0, 0), 0.7) for one in pair)
        first, second = ((one - NOISE).clip(0, 1) for one in departures)
        fields.append(_field(first**1.5, 255 * first**0.7, 255 * second**0.7))
    stacked = np.array(fields)
    saliency, speed = stacked[:, 0].astype(np.float32), np.hypot(stacked[:, 1], stacked[:, 2], dtype=np.float32)
    stacked[:, 0] *= (1 + speed / (np.average(speed, weights=saliency + 1e-9) + 1e-6)).clip(max=2.5)
    return stacked
