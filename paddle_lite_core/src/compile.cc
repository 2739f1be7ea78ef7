#include "paddle_lite_core/src/compile.h"

#include <algorithm>
#include <utility>

#include "framework/base/team.h"
#include "framework/collective/process_communicator.h"
#include "framework/ir/verify.h"
#include "framework/ir/walk.h"
#include "framework/passes/cse.h"
#include "framework/passes/double_buffer.h"
#include "framework/passes/fold.h"
#include "framework/passes/inplace.h"
#include "framework/passes/schedule.h"
#include "framework/passes/separate_shapes.h"
#include "framework/runtime/runner.h"
#include "operators/cpu/tiles.h"
#include "operators/defs/collective.h"
#include "operators/defs/control.h"
#include "operators/defs/lookup.h"
#include "operators/defs/movement.h"
#include "operators/defs/precision.h"
#include "operators/defs/random_draws.h"
#include "operators/defs/softmax.h"
#include "operators/defs/source.h"
#include "operators/rewrites/append_in_loops.h"
#include "operators/rewrites/prepare_nan_check.h"
#include "operators/rewrites/push_tables.h"
#include "operators/rewrites/rewrites.h"

namespace plc {
namespace {

int64_t Count(Graph& graph, const OpDef& op) {
  int64_t count = 0;
  ForEachGraph(graph, [&](const Graph& region) {
    for (const Node* node : region.nodes()) count += node->Is(op) ? 1 : 0;
  });
  return count;
}

// A pass that has nothing to match is left out, which spares a large graph several walks.
bool Has(const Graph& graph, const OpDef& op) {
  return AnyNode(graph, [&](const Node& node) { return node.Is(op); });
}

bool HasHalves(const Graph& graph) {
  const auto is_half = [](const Value* value) { return IsHalf(value->dtype()); };
  return AnyNode(graph, [&](const Node& node) {
    return std::ranges::any_of(node.outputs, is_half) || std::ranges::any_of(node.inputs, is_half);
  });
}

std::unique_ptr<const Plan> PlanPulledIds(const Module& module) {
  std::optional<Module> ids = IdsOfPulls(module);
  if (!ids) return nullptr;
  WidenArithmetic(*ids->graph, false);
  Schedule(*ids, kCopy);
  Verify(*ids->graph, "ids_of_pulls");
  return std::make_unique<const Plan>(std::move(*ids), true, PlanReport{});
}

// Lowering leaves a draw of [rows, 0], named for the table, in place of a dense initializer.
std::map<std::string, DenseOrigin> DenseOriginsOf(const Module& module) {
  std::map<std::string, DenseOrigin> origins;
  for (size_t i = 0; i < module.outputs.size(); ++i) {
    const Port& port = module.outputs[i];
    const Node* draw = module.graph->outputs()[i]->From(kRandom);
    if (port.kind != Port::kNothing || port.name.empty() || draw == nullptr) continue;
    const RandomDraws<float> draws(RandomSpec::From(draw->attrs));
    origins[port.name] = {draw->output()->shape()[0],
                          [draws](const int64_t* state) { return draws.Key(state, 0); }};
  }
  return origins;
}

}  // namespace

std::shared_ptr<const Plan> Compile(const ProgramData& program, const Signature& signature,
                                    const BuildOptions& options, Replica& replica, bool combines,
                                    TablePlace tables) {
  const KernelFloatMode mode;
  const bool on_gpu = replica.host != nullptr;
  const bool on_tiles = !on_gpu && options.tuned_kernels;
  Replica& cpu = on_gpu ? *replica.host : replica;
  Module module = Lower(program, signature);
  Graph& top = *module.graph;
  PlanReport report;
  // Every pass prunes what it leaves unused, as it tidies the graph.
  const auto on_module = [&](std::string_view name, const std::function<void()>& pass) {
    pass();
    Verify(top, name);
  };
  const auto on_graphs = [&](std::string_view name, bool enabled,
                             const std::function<void(Graph&)>& pass) {
    if (!enabled) return;
    ForEachGraph(top, [&](Graph& graph) {
      pass(graph);
      VerifyAlone(graph, name);  // While it is in the cache.
    });
  };
  const auto fuse = [&](std::string_view name, bool enabled,
                        const std::function<int(Graph&)>& pass) {
    on_graphs(name, enabled, [&](Graph& graph) { report.fused_ops += pass(graph); });
  };

  if (options.double_buffer) InsertDoubleBuffer(module);
  report.lookups = Count(top, kLookup);
  on_graphs("fuse_lookups", options.fuse_lookups && report.lookups > 0, FuseLookups);
  report.fused_lookups = Count(top, kLookup);
  on_graphs("fuse_softmax_loss", options.fuse_softmax_loss && Has(top, kSoftmax), FuseSoftmaxLoss);

  on_graphs("append_in_loops", Has(top, kWhile), AppendInLoops);
  on_module("differentiate", [&] { ExpandGradients(module); });
  // Servers merge the replicas' pushes only in sync mode.
  if (tables == TablePlace::kSyncServers)
    on_module("push_tables", [&] { PushTables(module, true, options.gradient_scale); });
  on_module("insert_collectives",
            [&] { InsertCollectives(module, combines, options.gradient_scale); });
  if (tables == TablePlace::kAsyncServers)
    on_module("push_tables", [&] { PushTables(module, false, options.gradient_scale); });
  on_graphs("expand_sparse", true, ExpandSparse);
  auto pulled_ids = tables == TablePlace::kAsyncServers ? PlanPulledIds(module) : nullptr;
  if (signature.finds_nans) on_module("prepare_nan_check", [&] { PrepareNanCheck(module); });

  on_graphs("channels_last", options.channels_last && Has(top, kTranspose), SinkTransposes);
  on_graphs("fold_constants", options.fold_constants, [&](Graph& graph) {
    FoldConstants(
        graph, [&](const Node& node) { return EvaluateConstant(node, cpu); }, MakeConstant);
  });
  on_graphs("simplify_casts", options.eliminate_common && HasHalves(top), SimplifyCasts);
  on_graphs("eliminate_common", options.eliminate_common, EliminateCommon);
  const auto fuse_epilogues = [&](Graph& graph) { return FuseEpilogues(graph, on_tiles); };
  fuse("fuse_epilogues", options.fuse_epilogues, fuse_epilogues);
  if (on_tiles && BFloat16Tiles() != nullptr && HasHalves(top)) {
    on_graphs("round_in_products", true, RoundInProducts);
    fuse("fuse_epilogues", options.fuse_epilogues, fuse_epilogues);
  }
  const bool looks_up = options.fuse_lookups && report.lookups > 0;
  on_graphs("absorb_concats", looks_up, AbsorbConcats);
  on_graphs("reuse_probes", looks_up, ReuseProbes);
  on_graphs("widen_arithmetic", HasHalves(top),
            [&](Graph& graph) { WidenArithmetic(graph, on_gpu); });
  fuse("fuse_maps", options.fuse_elementwise, FuseMaps);
  fuse("fuse_updates", options.fuse_optimizers, FuseUpdates);
  if (tables != TablePlace::kHere) on_module("hoist_pushes", [&] { HoistPushes(module); });
  on_graphs("bucket_all_reduce", options.bucket_all_reduce && Has(top, kAllReduce),
            [&](Graph& graph) { BucketAllReduces(graph, options.bucket_bytes); });
  report.all_reduces = Count(top, kAllReduce);
  const bool among_processes = dynamic_cast<ProcessCommunicator*>(replica.communicator) != nullptr;
  on_graphs("overlap_all_reduce", on_gpu || among_processes, OverlapAllReduces);

  on_module("schedule", [&] { Schedule(module, kCopy); });
  on_graphs("separate_shapes", on_gpu, SeparateShapes);
  on_graphs("in_place", options.in_place,
            [&](Graph& graph) { report.in_place_ops += PlaceInPlace(graph); });

  report.double_buffered = module.reader && module.reader->double_buffered;
  auto plan = std::make_shared<Plan>(std::move(module), options.reuse_memory, std::move(report));
  plan->dense_origins = DenseOriginsOf(plan->module);
  plan->pulled_ids = std::move(pulled_ids);
  return plan;
}

}  // namespace plc
