#include "paddle_lite_core/io.h"

#include <map>
#include <optional>
#include <utility>

#include "framework/base/error.h"
#include "framework/base/random.h"
#include "framework/program/file_errors.h"
#include "framework/program/file_set.h"
#include "framework/program/pickle.h"
#include "framework/program/program_codec.h"
#include "framework/program/prune.h"
#include "framework/sparse/table_file.h"
#include "paddle_lite_core/src/saved_state.h"

namespace plc {
namespace {

constexpr std::string_view kProgram = ".pdmodel";
constexpr std::string_view kParameters = ".pdparams";
constexpr std::string_view kOptimizer = ".pdopt";
constexpr std::string_view kTables = ".plctables";
constexpr std::string_view kInferenceParameters = ".pdiparams";
constexpr std::string_view kInferenceTables = ".plcitables";

// Runs `action`, putting `context` before the message of any error.
template <typename Action>
auto In(const std::string& context, Action action) {
  try {
    return action();
  } catch (...) {
    RethrowIn(context);
  }
}

std::string Quoted(std::string_view name) { return StrCat("'", name, "'"); }

VarSpec RandomState() {
  return {.name = std::string(kRandomState), .dtype = DType::kInt64, .shape = {2}};
}

void AddTables(FileSetWriter& files, std::string_view suffix, const StateSnapshot& state,
               TableContent content) {
  if (state.tables.empty()) {
    files.Remove(suffix);
  } else {
    WriteTables(files.Add(suffix), state.tables, content);
  }
}

void LoadTables(std::optional<InputFile>& file, const Persistables& vars, LoadedState& loaded) {
  if (vars.tables.empty()) return;
  std::map<std::string, std::unique_ptr<SparseTable>> tables;
  if (file) {
    const auto is_wanted = [&](const std::string& name) { return vars.tables.contains(name); };
    tables = In(Quoted(file->path()), [&] { return ReadTables(*file, is_wanted); });
  }
  for (const auto& [name, var] : vars.tables) {
    if (tables.contains(name)) {
      loaded.Add(*var, std::move(tables[name]));
    } else {
      loaded.AddMissing(*var);
    }
  }
}

// Loads those of `wanted` that the pickle has, and takes them off the list.
void LoadPickled(InputFile& file, std::map<std::string, const VarSpec*>& wanted,
                 LoadedState& loaded) {
  for (const auto& [name, array] : ListPickledArrays(file)) {
    const auto entry = wanted.extract(name);
    if (entry.empty()) continue;
    const PickledArray& found = array;
    loaded.Add(*entry.mapped(),
               In("variable " + Quoted(name), [&] { return ReadPickledArray(file, found); }));
  }
}

// The file holds no names, so a tensor too many or too few shifts all those after it. The
// differences in shape that result show where, and are reported first.
void LoadCombined(InputFile& file, const Persistables& vars, LoadedState& loaded) {
  for (const auto& [name, var] : vars.tensors) {
    if (file.remaining() == 0) {
      loaded.AddMissing(*var);
    } else {
      loaded.Add(*var, In("variable " + Quoted(name), [&] { return ReadTensor(file); }));
    }
  }
  loaded.Check();
  if (file.remaining() > 0) {
    Fail(ErrorCode::kBadData, "it has more tensors than the program: ", file.remaining(),
         " bytes follow the last variable, '", vars.tensors.rbegin()->first, "'");
  }
}

// The variables in the `side` slots of the ops of that type, in the order of their columns.
std::vector<std::string> Ports(const ProgramData& program, std::string_view type,
                               Slots OpSpec::*side) {
  std::map<int32_t, std::string> columns;
  for (const OpSpec& op : program.block(0).ops) {
    if (op.type != type) continue;
    const auto attr = op.attrs.find("col");
    const auto* column = attr == op.attrs.end() ? nullptr : std::get_if<int32_t>(&attr->second);
    const Slots& slots = op.*side;
    if (column == nullptr || slots.size() != 1 || slots.begin()->second.size() != 1 ||
        !columns.emplace(*column, program.Var(0, slots.begin()->second[0]).name).second) {
      Fail(ErrorCode::kBadData, "a ", type, " op is malformed");
    }
  }
  std::vector<std::string> names;
  for (auto& [column, name] : columns) names.push_back(std::move(name));
  return names;
}

InferenceModel ReadModel(InputFile& file) {
  if (file.size() > kMaxProgramBytes) file.FailAsNot("a ProgramDesc of at most 1 GiB");
  const Program program(DecodeProgram(file.ReadText(file.size())));
  program.CheckSupported();
  InferenceModel model{program, Ports(program.data(), "feed", &OpSpec::outputs),
                       Ports(program.data(), "fetch", &OpSpec::inputs)};
  if (model.fetches.empty()) {
    Fail(ErrorCode::kBadData, "the program has no fetch op, so it is not an inference model");
  }
  return model;
}

[[noreturn]] void FailAsAbsent(const std::string& prefix, std::string_view suffix) {
  Fail(ErrorCode::kNotFound, "there is no file '", prefix, suffix, "'");
}

}  // namespace

void Save(const Program& program, const Scope& scope, const std::string& prefix) {
  In("cannot save " + Quoted(prefix), [&] {
    Persistables vars(program.data());
    const VarSpec random = RandomState();
    vars.tensors[random.name] = &random;
    FileSetWriter files(prefix);
    files.Add(kProgram).WriteText(program.Serialize());
    {
      const StateSnapshot state(vars, scope.store());
      std::map<std::string, TensorView> parameters;
      std::map<std::string, TensorView> others;
      for (const auto& [name, value] : state.tensors) {
        (vars.tensors[name]->is_parameter ? parameters : others)[name] = value;
      }
      WritePickledArrays(files.Add(kParameters), parameters);
      WritePickledArrays(files.Add(kOptimizer), others);
      AddTables(files, kTables, state, TableContent::kEverything);
    }
    files.Commit();
  });
}

void Load(const Program& program, Scope& scope, const std::string& prefix) {
  In("cannot load " + Quoted(prefix), [&] {
    auto files = OpenFileSet(prefix, {kParameters, kOptimizer, kTables});
    if (!files[0]) FailAsAbsent(prefix, kParameters);
    const Persistables vars(program.data());
    const VarSpec random = RandomState();
    auto wanted = vars.tensors;
    wanted[random.name] = &random;
    LoadedState loaded;
    for (std::optional<InputFile>& file : std::span(files).first(2)) {
      if (file) In(Quoted(file->path()), [&] { LoadPickled(*file, wanted, loaded); });
    }
    wanted.erase(random.name);
    for (const auto& [name, var] : wanted) loaded.AddMissing(*var);
    LoadTables(files[2], vars, loaded);
    loaded.MoveInto(scope.store());
  });
}

void SaveInferenceModel(const InferenceModel& model, const Scope& scope,
                        const std::string& prefix) {
  In("cannot save " + Quoted(prefix), [&] {
    const ProgramData program = ForInference(model.program.data(), model.feeds, model.fetches);
    FileSetWriter files(prefix);
    files.Add(kProgram).WriteText(EncodeProgram(program));
    {
      const StateSnapshot state(Persistables(program), scope.store());
      if (state.tensors.empty()) {
        files.Remove(kInferenceParameters);
      } else {
        OutputFile& file = files.Add(kInferenceParameters);
        for (const auto& [name, value] : state.tensors) WriteTensor(file, value);
      }
      AddTables(files, kInferenceTables, state, TableContent::kWeights);
    }
    files.Commit();
  });
}

InferenceModel LoadInferenceModel(Scope& scope, const std::string& prefix) {
  return In("cannot load " + Quoted(prefix), [&] {
    auto files = OpenFileSet(prefix, {kProgram, kInferenceParameters, kInferenceTables});
    if (!files[0]) {
      // Where Paddle 3 puts the program.
      auto json = InputFile::Open(prefix + ".json");
      if (json) In(Quoted(json->path()), [&] { json->FailAsNot("a ProgramDesc"); });
      FailAsAbsent(prefix, kProgram);
    }
    InferenceModel model = In(Quoted(files[0]->path()), [&] { return ReadModel(*files[0]); });
    const Persistables vars(model.program.data());
    LoadedState loaded;
    if (!vars.tensors.empty()) {
      if (!files[1]) FailAsAbsent(prefix, kInferenceParameters);
      In(Quoted(files[1]->path()), [&] { LoadCombined(*files[1], vars, loaded); });
    }
    LoadTables(files[2], vars, loaded);
    loaded.MoveInto(scope.store());
    return model;
  });
}

}  // namespace plc
