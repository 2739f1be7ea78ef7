"""Networks for 28x28 grey images. Each gives features, from which one dense layer classifies."""

from collections.abc import Callable
from typing import Any

import paddle_lite_core as paddle
from paddle_lite_core import nn

relu = nn.functional.relu


def conv(x: Any, channels: int, size: int = 3, stride: int = 1, groups: int = 1) -> Any:
    x = nn.Conv2D(x.shape[1], channels, size, stride, size // 2, groups=groups, bias_attr=False)(x)
    return nn.BatchNorm2D(channels)(x)


def dense(x: Any, width: int) -> Any:
    return nn.Linear(x.shape[1], width)(x)


def averaged(x: Any) -> Any:
    return paddle.flatten(nn.functional.adaptive_avg_pool2d(x, 1), 1)


def small(image: Any) -> Any:
    x = nn.Sequential(
        *(nn.Conv2D(1, 16, 3, padding=1), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Conv2D(16, 32, 3, padding=1), nn.BatchNorm2D(32), nn.ReLU(), nn.MaxPool2D(2)),
    )(image)
    return relu(dense(paddle.flatten(x, 1), 64))


def vgg(x: Any) -> Any:
    """After Simonyan and Zisserman (2015), with batch norm."""
    for channels in (16, 32, 64):
        x = nn.functional.max_pool2d(relu(conv(relu(conv(x, channels)), channels)), 2)
    return nn.functional.dropout(relu(dense(paddle.flatten(x, 1), 128)), 0.2)


def se_resnext(x: Any) -> Any:
    """After Xie et al. (2017) and Hu et al. (2018): bottlenecks that weigh their channels."""
    x = relu(conv(x, 32, stride=2))
    for channels, stride in ((64, 1), (128, 2), (128, 1)):
        y = relu(conv(x, channels // 2, 1))
        y = conv(relu(conv(y, channels // 2, 3, stride, groups=4)), channels, 1)
        weights = nn.functional.sigmoid(dense(relu(dense(averaged(y), channels // 8)), channels))
        shortcut = x if x.shape[1] == channels else conv(x, channels, 1, stride)
        x = relu(shortcut + y * weights.unsqueeze([2, 3]))
    return averaged(x)


MODELS: dict[str, Callable[[Any], Any]] = {"small": small, "vgg": vgg, "se_resnext": se_resnext}
