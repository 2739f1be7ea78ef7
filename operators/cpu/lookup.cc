// Lookups in dense tables, and the de-duplication and merging of their gradients.
#include "operators/defs/lookup.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "operators/cpu/cpu_kernel.h"
#include "operators/cpu/kernels.h"
#include "operators/cpu/row_functions.h"

namespace plc {
namespace {

// Where one member's rows lie in a lookup's output: `columns` ids side by side on each of `lines`
// lines. The offset and the stride between lines are in elements.
struct Placement {
  size_t output;
  int64_t lines, columns, offset, stride;
};

// `members` are the ids, or anything of their shapes.
void Place(const Ints& joined, std::span<TensorRef* const> members, int64_t width,
           std::vector<Placement>& placements) {
  placements.clear();
  for (size_t output = 0; output < joined.size(); ++output) {
    const size_t first = placements.size();
    int64_t offset = 0;
    for (const TensorRef* ids : members.subspan(first, std::max<int64_t>(joined[output], 1))) {
      const Shape& shape = ids->shape;
      const bool is_alone = joined[output] == 0;
      placements.push_back({output, is_alone ? shape.elements() : shape[0],
                            is_alone ? 1 : shape.elements(1, shape.rank()), offset, 0});
      offset += placements.back().columns * width;
    }
    for (size_t member = first; member < placements.size(); ++member)
      placements[member].stride = offset;
  }
}

// Rows are short, so a call to memcpy would cost more than the copy.
inline void CopyRow(void* to, const void* from, size_t bytes) {
  constexpr size_t kChunk = 16;
  if (bytes < kChunk || bytes > 16 * kChunk) {
    std::memcpy(to, from, bytes);
    return;
  }
  const auto chunk = [&](size_t at) {
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, kChunk);
  };
  for (size_t at = 0; at + kChunk < bytes; at += kChunk) chunk(at);
  chunk(bytes - kChunk);
}

[[noreturn]] void FailOnId(const KernelContext& c, size_t member, int64_t position, int64_t id) {
  const Value& ids = *c.node.inputs[1 + member];
  try {
    throw Error(
        ErrorCode::kInvalidArgument,
        StrCat("the id ", id, " at position ", position, " of ", Label(ids), " is out of range; ",
               Label(*c.node.inputs[0]), " has ", c.in(0).shape[0], " rows"),
        {.variable = ids.name});
  } catch (...) {
    RethrowAt(c.node.SiteOf(member));
  }
}

template <typename T>
class LookupKernel final : public Kernel {
 public:
  LookupKernel(const Node& node, bool /*tuned*/) : layout_(LookupLayout::From(node.attrs)) {}

  void Prepare(const KernelContext& c) override {
    Place(layout_.joined, std::span(c.inputs).subspan(1), c.in(0).shape[1], placements_);
    ids_ = 0;
    for (const Placement& placement : placements_) ids_ += placement.lines * placement.columns;
  }

  // Each thread takes the same lines of every member, and so whole lines of the output.
  void Run(const KernelContext& c) override {
    const int parts = Cpu(c).PartsFor(ids_, 16 + c.in(0).shape[1]);
    Cpu(c).team().Run(parts, [&](int part) {
      for (size_t member = 0; member < placements_.size(); ++member) {
        const Range lines = PartOf(placements_[member].lines, part, parts);
        WithIndex(c.in(1 + member).dtype, [&]<typename Id>(Id) { Gather<Id>(c, member, lines); });
      }
    });
  }

 private:
  template <typename Id>
  void Gather(const KernelContext& c, size_t member, Range lines) const {
    constexpr int64_t kAhead = 16;
    const Placement at = placements_[member];
    const std::optional<int64_t> padding = layout_.paddings[member];
    const Id* ids = c.in(1 + member).as<Id>();
    const T* table = c.in(0).as<T>();
    const auto rows = static_cast<uint64_t>(c.in(0).shape[0]);
    const int64_t width = c.in(0).shape[1];
    const int64_t end = lines.end * at.columns;
    const auto prefetch = [&](int64_t i) {
      if (i >= end || static_cast<uint64_t>(ids[i]) >= rows) return;
      __builtin_prefetch(table + ids[i] * width);
      __builtin_prefetch(table + (ids[i] + 1) * width - 1);
    };
    int64_t i = lines.begin * at.columns;
    for (int64_t ahead = 0; ahead < kAhead; ++ahead) prefetch(i + ahead);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      T* to = c.out(at.output).template as<T>() + line * at.stride + at.offset;
      for (int64_t column = 0; column < at.columns; ++column, ++i, to += width) {
        prefetch(i + kAhead);
        const int64_t id = ids[i];
        if (id == padding) {
          std::fill_n(to, width, 0);
        } else if (static_cast<uint64_t>(id) < rows) {
          CopyRow(to, table + id * width, width * sizeof(T));
        } else {
          FailOnId(c, member, i, id);
        }
      }
    }
  }

  LookupLayout layout_;
  std::vector<Placement> placements_;
  int64_t ids_ = 0;
};

// Numbers the ids in order of first appearance, through a flat hash table of those numbers.
class DistinctKernel final : public Kernel {
 public:
  DistinctKernel(const Node& node, bool /*tuned*/)
      : paddings_(LookupLayout::From(node.attrs).paddings) {}

  void Run(const KernelContext& c) override {
    const size_t size = std::bit_ceil<size_t>(2 * c.out().elements() + 2);
    Numbering numbering{Cpu(c).Scratch<int32_t>(size), size - 1, std::countl_zero(size - 1),
                        c.out(0).as<int64_t>(), c.out(2).as<double>()};
    std::fill_n(numbering.slots, size, -1);
    const size_t members = paddings_.size();
    for (size_t member = 0; member < members; ++member) {
      const TensorRef& ids = c.in(member);
      const int64_t live =
          c.inputs.size() > members ? *c.in(members + member).as<int64_t>() : ids.elements();
      auto* places = c.out(kFirstPlace + member).as<int32_t>();
      WithIndex(ids.dtype, [&]<typename Id>(Id) {
        numbering.Add(ids.as<Id>(), live, paddings_[member], places);
      });
      std::fill(places + live, places + ids.elements(), -1);
    }
    *c.out(1).as<int64_t>() = numbering.count;
  }

 private:
  struct Numbering {
    int32_t* slots;
    size_t mask;
    int shift;
    int64_t* ids;
    double* occurrences;
    int32_t count = 0;

    template <typename Id>
    void Add(const Id* more, int64_t size, std::optional<int64_t> padding, int32_t* places) {
      Numbering n = *this;  // In registers.
      for (int64_t i = 0; i < size; ++i) places[i] = more[i] == padding ? -1 : n.Find(more[i]);
      count = n.count;
    }

    int32_t Find(int64_t id) {
      const auto bits = static_cast<uint64_t>(id);
      for (size_t slot = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15ULL >> shift;;
           slot = (slot + 1) & mask) {
        const int32_t number = slots[slot];
        if (number < 0) {
          ids[count] = id;
          occurrences[count] = 1;
          return slots[slot] = count++;
        }
        if (ids[number] == id) {
          ++occurrences[number];
          return number;
        }
      }
    }
  };

  std::vector<std::optional<int64_t>> paddings_;
};

template <typename T>
class MergeRowsKernel final : public Kernel {
 public:
  MergeRowsKernel(const Node& node, bool tuned)
      : joined_(node.attrs.List("joined")), functions_(FindRowFunctions<T>(tuned)) {}

  void Prepare(const KernelContext& c) override {
    Place(joined_, std::span(c.inputs).subspan(1), c.out().shape[1], placements_);
  }

  void Run(const KernelContext& c) override {
    const int64_t width = c.out().shape[1];
    T* rows = c.out().as<T>();
    std::fill_n(rows, *c.in(0).as<int64_t>() * width, 0);
    for (size_t member = 0; member < placements_.size(); ++member) {
      const Placement& at = placements_[member];
      const T* values = c.in(1 + placements_.size() + at.output).template as<T>() + at.offset;
      for (int64_t column = 0; column < at.columns && at.lines > 0; ++column) {
        functions_.add_at(rows, c.in(1 + member).as<int32_t>() + column, at.columns,
                          values + column * width, at.stride, at.lines, width);
      }
    }
  }

 private:
  Ints joined_;
  RowFunctions<T> functions_;
  std::vector<Placement> placements_;
};

void RunScatterRows(const KernelContext& c) {
  const size_t row_bytes = c.out().shape[1] * SizeOf(c.out().dtype);
  std::memset(c.out().data, 0, c.out().bytes());
  for (int64_t i = 0; i < *c.in(1).as<int64_t>(); ++i) {
    const int64_t id = c.in(0).as<int64_t>()[i];
    Require(id >= 0 && id < c.out().shape[0], "the id ", id, " is out of range; the table has ",
            c.out().shape[0], " rows");
    CopyRow(c.out().as<std::byte>() + id * row_bytes, c.in(2).as<std::byte>() + i * row_bytes,
            row_bytes);
  }
}

}  // namespace

void AddLookupKernels(KernelRegistry& kernels) {
  kernels.Add(kLookup.name, FromFloatClass<LookupKernel>);
  kernels.Add(kDistinct.name, FromClass<DistinctKernel>);
  kernels.Add(kMergeRows.name, FromFloatClass<MergeRowsKernel>);
  kernels.Add(kScatterRows.name, FromFunction<RunScatterRows>);
}

}  // namespace plc
