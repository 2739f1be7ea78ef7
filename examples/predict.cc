// Loads a saved click model, and prints its prediction for each line of a slot file.
//
//   predict demo_output/model demo_output/heldout.slots
//
// A line holds the model's feeds in order, and then a label, which is not used.

#include <paddle_lite_core/paddle_lite_core.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

void Predict(const std::string& prefix, const std::string& file) {
  plc::Scope scope;
  const plc::InferenceModel model = plc::LoadInferenceModel(scope, prefix);

  std::vector<plc::VarSpec> slots;
  for (const std::string& name : model.feeds) slots.push_back(model.program.FindVar(name).value());
  slots.push_back({.name = "label", .dtype = plc::DType::kInt64, .shape = {-1, 1}});
  plc::Reader reader = plc::Dataset({.files = {file}, .slots = slots}).Read({.batch_size = 512});

  plc::Executor executor;
  for (plc::Batch batch; reader.Next(batch);) {
    std::vector<plc::Feed> feeds;
    for (size_t i = 0; i < model.feeds.size(); ++i) {
      feeds.push_back({model.feeds[i], batch[i].view()});
    }
    const std::vector<plc::Tensor> fetched =
        executor.Run(model.program, scope, feeds, model.fetches);
    for (const float click : fetched[0].values<float>()) std::printf("%.9g\n", click);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: predict MODEL_PREFIX SLOT_FILE\n", stderr);
    return 2;
  }
  try {
    Predict(argv[1], argv[2]);
  } catch (const plc::Error& error) {
    std::fprintf(stderr, "predict: %s\n", error.what());
    return 1;
  }
}
