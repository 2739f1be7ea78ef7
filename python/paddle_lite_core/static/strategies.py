"""Options for compiling and running a program."""

import enum
from typing import Any

from paddle_lite_core import _core
from paddle_lite_core.errors import UnsupportedError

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

    # These only tune Paddle's own speed, and have no effect here.
    reduce_strategy = ReduceStrategy.AllReduce
    allow_cuda_graph_capture = False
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

    sync_batch_norm = False
    async_mode = False
    is_distribution = False
    num_trainers = 1
    trainer_id = 0
    debug_graphviz_path = ""
    _refused = (
        "sync_batch_norm",
        "async_mode",
        "is_distribution",
        "num_trainers",
        "trainer_id",
        "debug_graphviz_path",
    )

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
        return options


class ExecutionStrategy(_Options):
    """`num_threads` is the number of threads of all replicas together; 0 is every core."""

    num_threads = 0

    # These only tune Paddle's own speed, and have no effect here.
    allow_op_delay = False
    num_iteration_per_drop_scope = 100
    use_experimental_executor = True
    use_thread_barrier = False

    num_iteration_per_run = 1
    use_cuda = False
    _refused = ("num_iteration_per_run", "use_cuda")
