"""Options for compiling and running a program."""

import enum
import math
from typing import Any

from paddle_lite_core import _core
from paddle_lite_core.errors import InvalidArgumentError, UnsupportedError

# BuildStrategy's switches, and the optional pass (a field of BuildOptions) behind each.
_PASSES = {
    "enable_double_buffer": "double_buffer",
    "fuse_lookup_ops": "fuse_lookups",
    "fuse_softmax_loss_ops": "fuse_softmax_loss",
    "eliminate_common_ops": "eliminate_common",
    "fold_constants": "fold_constants",
    "fuse_gemm_epilogue": "fuse_epilogues",
    "fuse_elewise_add_act_ops": "fuse_elementwise",
    "fuse_all_optimizer_ops": "fuse_optimizers",
    "enable_channels_last": "channels_last",
    "fuse_all_reduce_ops": "bucket_all_reduce",
    "enable_inplace": "in_place",
    "memory_optimize": "reuse_memory",
    "use_tuned_kernels": "tuned_kernels",
}
_GRAPHS = {
    None: _core.Graphs.ON_ONE_REPLICA,
    True: _core.Graphs.ALWAYS,
    False: _core.Graphs.NEVER,
}
_COLLECTIVES = {
    "auto": _core.Collectives.AUTO,
    "nccl": _core.Collectives.NCCL,
    "in_process": _core.Collectives.IN_PROCESS,
}
_LONGEST_TIMEOUT = 10 * 365 * 86400  # As good as none, and a clock can still add it.


class _Options:
    """Attributes with defaults. A misspelt or unsupported one is an error when it is set."""

    _refused: tuple[str, ...] = ()

    def __setattr__(self, name: str, value: Any) -> None:
        owner = type(self).__name__
        if name.startswith("_") or not hasattr(type(self), name):
            raise AttributeError(f"{owner} has no option '{name}'")
        if name in self._refused and value != getattr(type(self), name):
            raise UnsupportedError(f"{owner}.{name} = {value!r} is not supported")
        super().__setattr__(name, value)


class BuildStrategy(_Options):
    """Switches the optional passes. None of them changes a result beyond rounding."""

    class ReduceStrategy(enum.Enum):
        AllReduce = 0
        Reduce = 1

    class GradientScaleStrategy(enum.Enum):
        CoeffNumDevice = 0  # Each replica weighs its share of the batch: for a mean loss.
        One = 1  # The replicas' gradients are added: for a summed loss.
        Customized = 2

    enable_double_buffer: bool | None = True
    fuse_lookup_ops: bool | None = True
    fuse_softmax_loss_ops: bool | None = True
    eliminate_common_ops: bool | None = True
    fold_constants: bool | None = True
    fuse_gemm_epilogue: bool | None = True
    fuse_elewise_add_act_ops: bool | None = True
    fuse_all_optimizer_ops: bool | None = True
    enable_channels_last: bool | None = True
    fuse_all_reduce_ops: bool | None = True
    enable_inplace: bool | None = True
    memory_optimize: bool | None = True
    use_tuned_kernels: bool | None = True
    gradient_scale_strategy = GradientScaleStrategy.CoeffNumDevice
    # Gradients are all-reduced in buckets, each closed at this size.
    all_reduce_bucket_bytes = _core.BuildOptions().bucket_bytes

    # Makes each batch norm of the program a `SyncBatchNorm`, for good, when it is first run.
    sync_batch_norm = False
    # Lets a GPU round the operands of float32 products and convolutions to 10 bits.
    allow_tf32 = False
    # Whether a step with fixed shapes is replayed as a CUDA graph. None: only on a single GPU.
    allow_cuda_graph_capture: bool | None = None

    # A picture of the program is written there at its first run; see `plc graph`.
    debug_graphviz_path = ""

    # These only tune Paddle's own speed, and have no effect here.
    reduce_strategy = ReduceStrategy.AllReduce
    bkcl_comm_num = 1
    build_cinn_pass = False
    cache_runtime_context = False
    enable_addto = False
    enable_auto_fusion = False
    enable_backward_optimizer_op_deps = True
    enable_sequential_execution = False
    fix_op_run_order = False
    fuse_adamw = False
    fuse_bn_act_ops = False
    fuse_bn_add_act_ops = True
    fuse_broadcast_ops = True
    fuse_relu_depthwise_conv = False
    fused_attention = False
    fused_feedforward = False
    hierarchical_allreduce_inter_nranks = 0
    mkldnn_enabled_op_types: frozenset[str] = frozenset()
    nccl_comm_num = 1
    remove_unnecessary_lock = True
    sequential_run = False
    use_hierarchical_allreduce = False

    # Fluid's scripts repeat these for a program that Fleet or a transpiler has distributed.
    num_trainers = 1
    trainer_id = 0

    async_mode = False
    is_distribution = False
    _refused: tuple[str, ...] = ("async_mode", "is_distribution")

    @classmethod
    def reference(cls) -> "BuildStrategy":
        """Every pass off, and plain kernels: the slow path that the rest is tested against."""
        strategy = cls()
        for switch in _PASSES:
            setattr(strategy, switch, False)
        return strategy

    def to_options(self) -> _core.BuildOptions:
        """The core's form of this strategy. A switch that is None has its default."""
        options = _core.BuildOptions()
        for switch, field in _PASSES.items():
            if getattr(self, switch) is not None:
                setattr(options, field, bool(getattr(self, switch)))
        scale = self.GradientScaleStrategy(self.gradient_scale_strategy)
        if scale is self.GradientScaleStrategy.Customized:
            raise UnsupportedError(
                "BuildStrategy.gradient_scale_strategy = Customized is not supported"
            )
        if scale is self.GradientScaleStrategy.One:
            options.gradient_scale = _core.GradientScale.ONE
        if not 1 <= self.all_reduce_bucket_bytes < 2**63:
            raise InvalidArgumentError(
                "BuildStrategy.all_reduce_bucket_bytes must be from 1 to 2^63 - 1, not "
                f"{self.all_reduce_bucket_bytes}"
            )
        options.bucket_bytes = int(self.all_reduce_bucket_bytes)
        return options


class ExecutionStrategy(_Options):
    """How replicas run."""

    num_threads = 0  # Of all replicas together; 0 is every core.
    use_cuda: bool | None = None  # None: as the places, or else the executor, have it.
    # "nccl", "in_process", or "auto", which is NCCL between GPUs unless two replicas share one.
    collectives = "auto"
    timeout = _core.ExecutorOptions().timeout_ms / 1000  # Seconds that a replica waits for another.

    # These only tune Paddle's own speed, and have no effect here.
    allow_op_delay = False
    num_iteration_per_drop_scope = 100
    use_experimental_executor = True
    use_thread_barrier = False

    num_iteration_per_run = 1
    _refused = ("num_iteration_per_run",)


def executor_options(
    build: BuildStrategy, execution: ExecutionStrategy, gpus: list[int]
) -> _core.ExecutorOptions:
    """The core's form of both strategies, for replicas on `gpus`, or on the CPU if it is empty."""
    where = "GPUs" if gpus else "the CPU"
    if execution.use_cuda is not None and bool(execution.use_cuda) != bool(gpus):
        raise InvalidArgumentError(
            f"ExecutionStrategy.use_cuda is {execution.use_cuda}, but the places are on {where}"
        )
    allowed = [name for name in _COLLECTIVES if gpus or name != "nccl"]
    if execution.collectives not in allowed:
        raise InvalidArgumentError(
            f"ExecutionStrategy.collectives on {where} is one of {allowed}, not "
            f"{execution.collectives!r}"
        )
    if not execution.timeout > 0:
        raise InvalidArgumentError(
            f"ExecutionStrategy.timeout must be above 0 seconds, not {execution.timeout}"
        )
    options = _core.ExecutorOptions()
    options.build = build.to_options()
    options.timeout_ms = math.ceil(min(execution.timeout, _LONGEST_TIMEOUT) * 1000)
    if gpus:
        capture = build.allow_cuda_graph_capture
        options.gpu.devices = gpus
        options.gpu.tf32 = bool(build.allow_tf32)
        options.gpu.graphs = _GRAPHS[None if capture is None else bool(capture)]
        options.gpu.collectives = _COLLECTIVES[execution.collectives]
    return options
