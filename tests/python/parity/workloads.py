"""How far three steps of SGD move each parameter of a benchmark workload.

Adam would hide a gradient of the wrong size; SGD shows it.
"""

import numpy as np

import spec
from parity.harness import digest, draw, fresh_state
from static_models import Models

STEPS = 3
RATE = 0.05


def movements(paddle, name):
    """The change in each parameter, by name. Batch norm's running statistics are among them."""
    workload = spec.WORKLOADS[name]
    weights, feeds = spec.materials(workload, STEPS)
    with fresh_state(paddle):
        models, static = Models(paddle), paddle.static
        loss = models.loss(workload)
        paddle.optimizer.SGD(RATE).minimize(loss)
        executor = models.start(weights)
        names = [parameter.name for parameter in static.default_main_program().all_parameters()]

        def values():
            return {n: np.array(static.global_scope().find_var(n).get_tensor()) for n in names}

        before = values()
        for feed in feeds:
            executor.run(feed=feed, fetch_list=[loss])
        return {name: after - before[name] for name, after in values().items()}


def summary(movement):
    """The movement's length, then a few sums of its elements, on the same scale."""
    flat = movement.astype(np.float64).ravel()
    sums = [draw(f"sum {i}", flat.size) @ flat for i in range(3)]
    return digest([np.linalg.norm(flat), *sums])
