// A small model with every kind of state, and batches for it.
#pragma once

#include <paddle_lite_core/paddle_lite_core.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace plc {

template <typename T>
Tensor TensorOf(const Shape& shape, const std::vector<T>& values) {
  return Tensor({DTypeOf<T>(), shape, values.data()});
}

inline std::vector<float> FloatsOf(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

struct ClickModel {
  static constexpr int kIds = 40;

  explicit ClickModel(int64_t hidden = 4, const Entry& entry = CountFilterEntry{2}) {
    const auto rows = net.SparseEmbedding(net.Data("id", DType::kInt64, {-1, 1}), 3,
                                          {"table", entry, Uniform{0.5F, 1}});
    const auto features = net.Concat({rows, net.Data("x", DType::kFloat32, {-1, 2})}, 1);
    const auto logit = net.Fc(net.Dropout(net.Tanh(net.Fc(features, hidden)), 0.25F), 1);
    click = net.Sigmoid(logit);
    loss = net.SigmoidCrossEntropy(logit, net.Data("label", DType::kInt64, {-1, 1}));
    net.Minimize(loss, {Adam{.lazy = true}, 0.05});
    test = net.main().CloneForTest();
  }

  Scope Start(uint64_t seed = 1) const {
    Scope scope;
    scope.Seed(seed);
    Executor().Run(net.startup(), scope);
    return scope;
  }

  // Runs `program` on batch number `batch`, whose size also depends on that number.
  std::vector<float> Run(Executor& executor, const Program& program, Scope& scope,
                         int batch) const {
    std::mt19937 random(batch);
    const int64_t size = 1 + random() % 24;
    std::vector<int64_t> ids;
    std::vector<int64_t> labels;
    std::vector<float> x;
    for (int64_t i = 0; i < size; ++i) {
      ids.push_back(random() % kIds);
      labels.push_back(ids.back() % 2);
      x.insert(x.end(), {static_cast<float>(random() % 8) / 8, 1});
    }
    const std::vector<Feed> feeds = {{"id", {DType::kInt64, {size, 1}, ids.data()}},
                                     {"x", {DType::kFloat32, {size, 2}, x.data()}},
                                     {"label", {DType::kInt64, {size, 1}, labels.data()}}};
    return FloatsOf(executor.Run(program, scope, feeds, std::vector{click})[0]);
  }

  // Trains on the batches [first, last).
  void Train(Scope& scope, int first, int last) const {
    Executor executor;
    for (int batch = first; batch < last; ++batch) Run(executor, net.main(), scope, batch);
  }

  Net net;
  std::string click;
  std::string loss;
  Program test;
};

// The bytes of every value in a scope; of a table, its counts and the rows of ClickModel's ids.
inline std::map<std::string, std::string> Contents(const Scope& scope) {
  std::vector<int64_t> ids;
  for (int id = 0; id < ClickModel::kIds; ++id) ids.push_back(id);
  std::map<std::string, std::string> contents;
  for (const std::string& name : scope.Names()) {
    const Tensor value = scope.IsTable(name) ? scope.RowsOf(name, ids) : scope.Get(name);
    contents[name].assign(reinterpret_cast<const char*>(value.bytes().data()),
                          value.bytes().size());
    if (scope.IsTable(name)) contents[name] += std::to_string(scope.StatsOf(name).waiting);
  }
  return contents;
}

}  // namespace plc
