// One fuzz target for each parser. README.md says how they are run.
#pragma once

#include <cstddef>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace plc::fuzz {

using Random = std::mt19937_64;
using Inputs = std::vector<std::string>;

struct Target {
  std::string_view name;
  // Gives `input` to the product, which throws a plc::Error to refuse it.
  void (*run)(std::string_view input);
  // Valid inputs, the same at every call.
  Inputs (*seeds)();
  // Optional: a change that keeps the input's structure.
  std::string (*mutate)(std::string_view input, Random& random) = nullptr;
  // No input is longer than 64 KiB, so a larger mapping is a finding, unless the input is entitled
  // to ask for memory. Then it is merely refused.
  size_t most_mapped = size_t{64} << 20;
  bool may_ask_for_more = false;
};

std::span<const Target> Targets();

// The error's message, or an empty one if the input was taken. Any exception is a finding.
std::string RefusalOf(const Target& target, std::string_view input);

inline void Expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

template <typename Range>
auto& Pick(Range& choices, Random& random) {
  return *std::next(std::begin(choices), random() % std::size(choices));
}

// Each pair is in the file of its subject.
void LoadProgram(std::string_view input);
void RunProgram(std::string_view input);
Inputs ProgramSeeds();
std::string MutateProgram(std::string_view input, Random& random);

Inputs PirSeeds();
std::string MutateJson(std::string_view input, Random& random);

void ReadTensors(std::string_view input);
Inputs TensorSeeds();
void ReadPickle(std::string_view input);
Inputs PickleSeeds();

void ReadTableFile(std::string_view input);
Inputs TableSeeds();
void ReadCheckpoints(std::string_view input);
Inputs CheckpointSeeds();

void ReadSlotText(std::string_view input);
Inputs SlotSeeds();

void ReadRecords(std::string_view input);
Inputs RecordSeeds();

void ServeRequests(std::string_view input);
Inputs RequestSeeds();

}  // namespace plc::fuzz
