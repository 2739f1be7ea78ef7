from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from numpy.typing import ArrayLike, DTypeLike, NDArray

__version__: str

# bindings/tensor.cc

class LoDTensor:
    def set(self, array: ArrayLike, place: object = None) -> None: ...
    def lod(self) -> list[list[int]]: ...
    def set_lod(self, lod: Sequence[Sequence[int]]) -> None: ...
    def recursive_sequence_lengths(self) -> list[list[int]]: ...
    def set_recursive_sequence_lengths(
        self, recursive_sequence_lengths: Sequence[Sequence[int]]
    ) -> None: ...
    def has_valid_recursive_sequence_lengths(self) -> bool: ...
    def shape(self) -> list[int]: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...

# bindings/program.cc

class VarKind:
    LOD_TENSOR: ClassVar[VarKind]
    SELECTED_ROWS: ClassVar[VarKind]
    READER: ClassVar[VarKind]
    FEED_MINIBATCH: ClassVar[VarKind]
    FETCH_LIST: ClassVar[VarKind]
    STEP_SCOPES: ClassVar[VarKind]
    LOD_TENSOR_ARRAY: ClassVar[VarKind]
    RAW: ClassVar[VarKind]
    name: str

class VarSpec:
    name: str
    kind: VarKind
    dtype: str
    shape: list[int]
    lod_level: int
    persistable: bool
    is_parameter: bool
    stop_gradient: bool
    check_feed: bool

class BlockRef:
    id: int
    def __init__(self, index: int, /) -> None: ...

class VarRefs:
    names: list[str]
    def __init__(self, names: list[str], is_list: bool, /) -> None: ...

class OpSpec:
    type: str
    inputs: dict[str, list[str]]
    outputs: dict[str, list[str]]
    attrs: dict[str, Any]
    source: str
    def __init__(
        self,
        type: str,
        inputs: dict[str, list[str]],
        outputs: dict[str, list[str]],
        attrs: dict[str, Any],
        source: str,
        /,
    ) -> None: ...
    def edited(
        self, inputs: dict[str, list[str]], outputs: dict[str, list[str]], attrs: dict[str, Any], /
    ) -> OpSpec: ...

class Program:
    @staticmethod
    def parse(data: bytes, /) -> Program: ...
    def serialize_to_string(self) -> bytes: ...
    def clone(self) -> Program: ...
    def clone_for_test(self) -> Program: ...
    def block_count(self) -> int: ...
    def parent_of(self, block: int, /) -> int: ...
    def add_block(self, parent: int, /) -> int: ...
    def set_var(self, var: VarSpec, block: int, /) -> None: ...
    def remove_var(self, name: str, block: int, /) -> None: ...
    def find_var(self, name: str, block: int, /) -> VarSpec | None: ...
    def owner_of(self, name: str, block: int, /) -> int: ...
    def vars(self, block: int, /) -> list[VarSpec]: ...
    def append_op(self, op: OpSpec, block: int, /) -> None: ...
    def insert_op(self, index: int, op: OpSpec, block: int, /) -> None: ...
    def replace_op(self, index: int, op: OpSpec, block: int, /) -> None: ...
    def remove_op(self, index: int, block: int, /) -> None: ...
    def op_count(self, block: int, /) -> int: ...
    def op(self, index: int, block: int, /) -> OpSpec: ...
    def check_supported(self) -> None: ...

# bindings/scope.cc

class TableStats:
    width: int
    rows: int
    waiting: int
    bytes: int

class Scope:
    def has(self, name: str, /) -> bool: ...
    def is_table(self, name: str, /) -> bool: ...
    def names(self) -> list[str]: ...
    def set(self, name: str, value: ArrayLike, /) -> None: ...
    def get(self, name: str, /) -> LoDTensor: ...
    def get_array(self, name: str, /) -> NDArray[Any]: ...
    def erase(self, name: str, /) -> None: ...
    def stats_of(self, table: str, /) -> TableStats: ...
    def ids_of(self, table: str, /) -> LoDTensor: ...
    def rows_of(self, table: str, ids: ArrayLike, /) -> NDArray[Any]: ...
    def seed(self, seed: int, /) -> None: ...

# bindings/devices.cc

class GpuInfo:
    name: str
    capability: int
    memory_bytes: int

class Component:
    name: str
    detail: str

def cpu_cores() -> int: ...
def has_gpu_backend() -> bool: ...
def gpus() -> list[GpuInfo]: ...
def components() -> list[Component]: ...

# bindings/profiler.cc

class Profiler:
    def __init__(self, trace_spans: int, /) -> None: ...
    def add(self, name: bytes, is_wait: bool, begin: int, end: int, /) -> None: ...
    def summary(self, order: int, rows: int, unit: int, /) -> bytes: ...
    def save_trace(self, path: bytes, /) -> None: ...

# bindings/executor.cc

class GradientScale:
    BY_ROWS: ClassVar[GradientScale]
    ONE: ClassVar[GradientScale]

class BuildOptions:
    double_buffer: bool
    fuse_lookups: bool
    fuse_softmax_loss: bool
    eliminate_common: bool
    fold_constants: bool
    fuse_epilogues: bool
    fuse_elementwise: bool
    fuse_optimizers: bool
    channels_last: bool
    bucket_all_reduce: bool
    in_place: bool
    reuse_memory: bool
    tuned_kernels: bool
    gradient_scale: GradientScale
    bucket_bytes: int

class Graphs:
    ON_ONE_REPLICA: ClassVar[Graphs]
    ALWAYS: ClassVar[Graphs]
    NEVER: ClassVar[Graphs]

class Collectives:
    AUTO: ClassVar[Collectives]
    NCCL: ClassVar[Collectives]
    IN_PROCESS: ClassVar[Collectives]

class GpuOptions:
    devices: list[int]
    tf32: bool
    graphs: Graphs
    collectives: Collectives

class Placement:
    rank: int
    size: int
    local_rank: int

def placement_from_environment() -> Placement: ...

class ReduceOp:
    SUM: ClassVar[ReduceOp]
    MAX: ClassVar[ReduceOp]
    MIN: ClassVar[ReduceOp]
    PROD: ClassVar[ReduceOp]

class ProcessGroup:
    @staticmethod
    def join(timeout_ms: int, /) -> ProcessGroup: ...
    @property
    def rank(self) -> int: ...
    @property
    def size(self) -> int: ...
    def set_timeout_ms(self, count: int, /) -> None: ...
    def with_own_state(self) -> ProcessGroup: ...
    def barrier(self) -> None: ...
    def all_reduce(self, value: object, op: ReduceOp, /) -> NDArray[Any]: ...
    def all_gather(self, value: object, /) -> list[NDArray[Any]]: ...
    def broadcast(self, value: object, root: int, /) -> NDArray[Any]: ...
    def together(self, job: Callable[[], object], /) -> None: ...
    def abort(self, reason: str, /) -> None: ...
    def is_shared(self, scope: Scope, name: str, /) -> bool: ...

class ExecutorOptions:
    processes: ProcessGroup | None
    worker: Worker | None
    check_nan_inf: bool
    threads: int
    build: BuildOptions
    timeout_ms: int
    @property
    def gpu(self) -> GpuOptions: ...

class PlanReport:
    kernels: int
    lookups: int
    fused_lookups: int
    fused_ops: int
    in_place_ops: int
    all_reduces: int
    arena_bytes: int
    unshared_bytes: int
    double_buffered: bool
    compilations: int
    arena_layouts: int
    replays: int
    graph: str

class Executor:
    def __init__(self, options: ExecutorOptions, /) -> None: ...
    def run(
        self,
        program: Program,
        scope: Scope,
        feed: Mapping[Any, Any],
        fetch: object,
        as_numpy: bool,
        /,
    ) -> list[Any]: ...
    def set_check_nan_inf(self, check: bool, /) -> None: ...
    def set_profiler(self, profiler: Profiler | None, /) -> None: ...
    def graph_as_json(
        self, program: Program, feeds: object, fetch: object, optimized: bool, /
    ) -> bytes: ...
    def report(self) -> PlanReport: ...

class ParallelExecutor(Executor):
    def __init__(self, replicas: int, options: ExecutorOptions, /) -> None: ...
    def replicas(self) -> int: ...
    def run_replicas(
        self,
        program: Program,
        scope: Scope,
        feeds: Sequence[Mapping[Any, Any]],
        fetch: object,
        as_numpy: bool,
        merged: bool,
        /,
    ) -> list[Any]: ...

# bindings/training.cc

class Access:
    token: str
    certificate_file: str
    key_file: str
    authority_file: str
    server_name: str
    allow_insecure: bool

class ServerOptions:
    address: str
    index: int
    servers: int
    workers: int
    access: Access
    checkpoint_folder: str
    timeout_ms: int
    grace_ms: int
    message_bytes: int

class Server:
    def __init__(self, options: ServerOptions, /) -> None: ...
    def load(self, folder: bytes, tables: list[str], /) -> None: ...
    def start(self) -> int: ...
    def run(self) -> None: ...
    def stop(self) -> None: ...

class GradientOptions:
    def __init__(
        self, target_gradients: list[str], no_gradient: list[str], block: int, source: str, /
    ) -> None: ...

class ParamGrad:
    parameter: str
    gradient: str
    def __init__(
        self,
        parameter: str,
        gradient: str,
        rate_factor: float,
        l2_decay: float,
        l1_decay: float,
        rule: Sgd | Momentum | Adagrad | Adam | AdamW | Adamax | Lamb | RmsProp | Adadelta | None,
        /,
    ) -> None: ...

class Sgd: ...

class Momentum:
    def __init__(self, momentum: float, nesterov: bool, gradient_factor: float = 1, /) -> None: ...

class Adamax:
    def __init__(self, beta1: float, beta2: float, epsilon: float, /) -> None: ...

class Adagrad:
    def __init__(self, epsilon: float, initial_accumulator: float, /) -> None: ...

class Adam:
    def __init__(
        self, beta1: float, beta2: float, epsilon: float, lazy: bool, plain_epsilon: bool, /
    ) -> None: ...

class AdamW:
    def __init__(
        self, beta1: float, beta2: float, epsilon: float, weight_decay: float, lazy: bool, /
    ) -> None: ...

class Lamb:
    def __init__(
        self,
        beta1: float,
        beta2: float,
        epsilon: float,
        weight_decay: float,
        always_adapt: bool,
        correct_bias: bool,
        /,
    ) -> None: ...

class RmsProp:
    def __init__(self, rho: float, epsilon: float, momentum: float, centered: bool, /) -> None: ...

class Adadelta:
    def __init__(self, rho: float, epsilon: float, /) -> None: ...

class ClipByValue:
    def __init__(self, min: float, max: float, /) -> None: ...

class ClipByNorm:
    def __init__(self, norm: float, /) -> None: ...

class ClipByGlobalNorm:
    def __init__(self, norm: float, /) -> None: ...

class ModelAverage:
    def __init__(self, window_rate: float, min_window: int, max_window: int, /) -> None: ...

class MovingAverage:
    def __init__(self, decay: float, threshold_variable: str, /) -> None: ...

def append_gradients(
    program: Program, targets: list[str], inputs: list[str], options: GradientOptions, /
) -> list[str]: ...
def append_backward(
    program: Program, loss: str, parameters: list[str] | None, options: GradientOptions, /
) -> list[ParamGrad]: ...
def clip_gradients(
    main: Program,
    gradients: list[ParamGrad],
    clip: ClipByValue | ClipByNorm | ClipByGlobalNorm,
    source: str,
    /,
) -> list[ParamGrad]: ...
def append_average(
    main: Program,
    startup: Program,
    parameters: list[str],
    rule: ModelAverage | MovingAverage,
    source: str,
    /,
) -> tuple[Program, Program]: ...
def append_optimizer(
    main: Program,
    startup: Program,
    gradients: list[ParamGrad],
    rate: float,
    rate_variable: str,
    source: str,
    skip_variable: str,
    /,
) -> str: ...

class Followers:
    NONE: ClassVar[Followers]
    BIASES: ClassVar[Followers]
    ELEMENTWISE: ClassVar[Followers]

class LossScaling:
    def __init__(
        self,
        initial: float,
        dynamic: bool,
        grow_after: int,
        shrink_after: int,
        growth: float,
        shrinkage: float,
        source: str,
        /,
    ) -> None: ...

def mixed_precision_ops() -> set[str]: ...
def use_mixed_precision(
    program: Program,
    dtype: str,
    ops: set[str],
    followers: Followers,
    promote: bool,
    float32_ops: set[str],
    float32_variables: set[str],
    name_scope: str,
    /,
) -> int: ...
def scale_loss(
    main: Program, startup: Program, loss: str, options: LossScaling, /
) -> tuple[str, str]: ...
def unscale_gradients(
    main: Program, startup: Program, gradients: list[ParamGrad], scale: str, options: LossScaling, /
) -> str: ...

# bindings/reader.cc

class BatchQueue:
    def __init__(self, capacity: int, /) -> None: ...
    def push(self, specs: Sequence[VarSpec], values: Sequence[Any], /) -> bool: ...
    def close(self) -> None: ...
    def fail(self, error: BaseException, /) -> None: ...

class Reader:
    def __init__(self, names: list[str], queue: BatchQueue, /) -> None: ...
    def next(self) -> list[LoDTensor] | None: ...
    def position(self) -> tuple[int, str]: ...
    def seek(self, batches: int, order: str, /) -> None: ...
    def double_buffer(self) -> None: ...
    def close(self) -> None: ...

class Dataset:
    def __init__(
        self, files: list[bytes], slots: list[VarSpec], pipe_command: str, threads: int, /
    ) -> None: ...
    def read(
        self, batch_size: int, shuffle: bool = False, seed: int = 0, epoch: int = 0
    ) -> Reader: ...
    def load_into_memory(self) -> None: ...
    def redistribute(self, group: ProcessGroup, seed: int, /) -> None: ...
    def samples_in_memory(self) -> int: ...

class CorpusReadOptions:
    source: str
    target: str
    label: str
    batch_tokens: int
    max_length: int
    reverse: bool
    window: int
    shuffle: bool
    seed: int
    epoch: int
    rank: int
    ranks: int

class Corpus:
    def __init__(self, folder: bytes, /) -> None: ...
    def pairs(self) -> int: ...
    def vocabulary_size(self) -> int: ...
    def read(self, options: CorpusReadOptions, /) -> Reader: ...

def run_pass(
    executor: Executor,
    program: Program,
    scope: Scope,
    reader: Reader,
    fetch: list[str],
    period: int,
    report: Callable[[int, list[NDArray[Any]]], object] | None,
    /,
) -> int: ...
def set_reader(scope: Scope, name: str, reader: Reader, /) -> None: ...
def erase_reader(scope: Scope, name: str, /) -> None: ...

class Progress:
    step: int
    epoch: int
    notes: dict[bytes, bytes]
    def __init__(self, step: int, epoch: int, notes: dict[bytes, bytes], /) -> None: ...

class Checkpointer:
    def __init__(self, folder: bytes, keep: int, /) -> None: ...
    def save(self, program: Program, scope: Scope, progress: Progress, /) -> None: ...
    def save_in_background(self, program: Program, scope: Scope, progress: Progress, /) -> None: ...
    def wait(self) -> None: ...
    def numbers(self) -> list[int]: ...
    def load(self, program: Program, scope: Scope, number: int | None, /) -> Progress: ...
    def read_progress(self, number: int | None, /) -> Progress: ...

def save(program: Program, scope: Scope, prefix: bytes, /) -> None: ...
def load(program: Program, scope: Scope, prefix: bytes, /) -> None: ...
def save_inference_model(
    program: Program, feeds: list[str], fetches: list[str], scope: Scope, prefix: bytes, /
) -> None: ...
def load_inference_model(scope: Scope, path: bytes, /) -> tuple[Program, list[str], list[str]]: ...
def load_inference_files(
    scope: Scope, program: bytes, parameters: bytes, /
) -> tuple[Program, list[str], list[str]]: ...
def read_model(path: bytes, /) -> tuple[Program, list[str], list[str]]: ...
def prune_for_inference(program: Program, feeds: list[str], fetches: list[str], /) -> Program: ...
def freeze(program: Program, feeds: list[str], fetches: list[str], scope: Scope, /) -> Program: ...
def save_variables(
    program: Program, scope: Scope, names: list[str], folder: bytes, file: bytes, /
) -> None: ...
def load_variables(
    program: Program, scope: Scope, names: list[str], folder: bytes, file: bytes, /
) -> None: ...
def read_state(prefix: bytes, /) -> dict[str, LoDTensor]: ...

# bindings/worker.cc

def distribute(main: Program, startup: Program, /) -> list[str]: ...

class Worker:
    def __init__(
        self,
        *,
        servers: list[str],
        rank: int,
        workers: int,
        sync: bool,
        dense_period: int = 4,
        prefetch: bool = True,
        access: Access = ...,
        timeout: float = 1800.0,
        grace: float = 3.0,
    ) -> None: ...
    @property
    def is_started(self) -> bool: ...
    @property
    def group(self) -> ProcessGroup: ...
    def start(self, main: Program, scope: Scope, /) -> None: ...
    def flush(self) -> None: ...
    def barrier(self) -> None: ...
    def save(self, folder: bytes, mode: SaveMode, /) -> None: ...
    def load(self, folder: bytes, /) -> None: ...
    def apply_delta(self, folder: bytes, /) -> None: ...
    def shrink(self, table: str, rule: ShrinkRule, /) -> int: ...
    def export(
        self, program: Program, feeds: list[str], fetches: list[str], prefix: bytes, /
    ) -> None: ...
    def stats(self) -> dict[str, int]: ...
    def stop(self) -> None: ...

class SaveMode:
    FULL: ClassVar[SaveMode]
    DELTA: ClassVar[SaveMode]
    BASE: ClassVar[SaveMode]
    WEIGHTS: ClassVar[SaveMode]
    def __init__(self, value: int, /) -> None: ...
    @property
    def name(self) -> str: ...

class ShrinkRule:
    age_limit: int
    decay: float
    min_score: float

class SavedTable:
    name: bytes
    width: int
    optimizer: bytes
    rows: int
    waiting: int
    written: int
    bytes: int

class SavedTables:
    mode: SaveMode | None
    shards: int
    steps: int
    follows: bytes
    tables: list[SavedTable]

def save_checkpoint(program: Program, scope: Scope, folder: bytes, mode: SaveMode, /) -> None: ...
def load_checkpoint(program: Program, scope: Scope, folder: bytes, /) -> None: ...
def apply_delta(program: Program, scope: Scope, folder: bytes, /) -> None: ...
def shrink(scope: Scope, table: str, rule: ShrinkRule, /) -> int: ...
def export_inference_model(
    program: Program,
    feeds: list[str],
    fetches: list[str],
    scope: Scope,
    checkpoint: bytes,
    prefix: bytes,
    /,
) -> None: ...
def inspect_tables(path: bytes, /) -> SavedTables | None: ...
