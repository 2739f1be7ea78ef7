// Builds a click model, trains it from slot files on two replicas, and saves it.
//
//   train_clicks OUTPUT_FOLDER SLOT_FILE...
//
// A line holds a user id, an item id, any number of tag ids and a label, each after its count:
//
//   1 17 1 4031 3 5 8 13 1 0

#include <paddle_lite_core/paddle_lite_core.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kEpochs = 3;

void Train(const std::string& folder, const std::vector<std::string>& files) {
  plc::Net net;
  const auto user = net.Data("user", plc::DType::kInt64, {-1, 1});
  const auto item = net.Data("item", plc::DType::kInt64, {-1, 1});
  const auto tags = net.SequenceData("tags", plc::DType::kInt64);
  const auto label = net.Data("label", plc::DType::kInt64, {-1, 1});

  // One table serves every slot, so the lookups fuse. An id gets a row when it is seen again.
  const plc::SparseEmbeddingOptions table{.name = "table", .entry = plc::CountFilterEntry{2}};
  const auto user_row = net.SparseEmbedding(user, 8, table);
  const auto item_row = net.SparseEmbedding(item, 8, table);
  const auto tag_rows = net.SparseEmbedding(tags, 8, table);
  const auto features =
      net.Concat({user_row, item_row, net.SequencePool(tag_rows, plc::Pooling::kSum)}, 1);
  const auto logit = net.Fc(net.Relu(net.Fc(features, 32)), 1);
  const auto click = net.Sigmoid(logit);
  const auto loss = net.SigmoidCrossEntropy(logit, label);
  net.Minimize(loss, {.rule = plc::Adam{.lazy = true}, .learning_rate = 0.01});

  plc::Scope scope;
  plc::Executor().Run(net.startup(), scope);

  const plc::Dataset dataset({.files = files, .slots = net.Specs({user, item, tags, label})});
  plc::ParallelExecutor executor(2);
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    double total = 0;
    const auto add_loss = [&](int64_t /*steps*/, const std::vector<plc::Tensor>& fetched) {
      total += fetched[0].values<float>()[0];  // The first replica's.
    };
    const int64_t steps = executor.RunPass(
        net.main(), scope, dataset.Read({.batch_size = 64, .shuffle = true, .epoch = epoch}),
        {.fetch = {loss}, .period = 1, .report = add_loss});
    std::printf("epoch %d: loss %.4f, %s ids admitted\n", epoch, total / static_cast<double>(steps),
                std::to_string(scope.StatsOf("table").rows).c_str());
  }

  plc::Save(net.main(), scope, folder + "/checkpoint");
  plc::SaveInferenceModel({net.main(), {user, item, tags}, {click}}, scope, folder + "/model");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("usage: train_clicks OUTPUT_FOLDER SLOT_FILE...\n", stderr);
    return 2;
  }
  try {
    Train(argv[1], {argv + 2, argv + argc});
  } catch (const plc::Error& error) {
    std::fprintf(stderr, "train_clicks: %s\n", error.what());
    return 1;
  }
}
