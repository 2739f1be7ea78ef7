#include "framework/sparse/table_file.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "framework/base/error.h"
#include "framework/program/file_errors.h"

namespace plc {
namespace {

constexpr std::string_view kMagic = "PLCTABLE";
constexpr uint32_t kVersion = 1;
constexpr size_t kChunkBytes = size_t{256} << 10;
constexpr uint32_t kMaxStateBlocks = 16;

// Followed by the name, the optimizer's name and the initial state, all in one section.
struct TableHeader {
  uint64_t key;
  int64_t steps;
  uint64_t rows;
  uint64_t waiting;
  double initial_a;
  double initial_b;
  uint32_t initial_kind;
  uint32_t width;
  uint32_t state_blocks;
  uint32_t name_bytes;
  uint32_t optimizer_bytes;
  uint32_t reserved;
};

// Followed by the row, if the id has one.
struct RecordHeader {
  int64_t id;
  float tally;
  uint32_t reserved;
};

static_assert(sizeof(TableHeader) == 72 && sizeof(RecordHeader) == 16);

void Check(bool condition) {
  if (!condition) Fail(ErrorCode::kBadData, "the file is damaged");
}

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

template <typename T>
void Append(std::string& bytes, const T* values, size_t count = 1) {
  bytes.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

// A section is its length, its bytes and their CRC-32, so nothing is used before it is checked.
void WriteSection(OutputFile& file, std::string_view bytes) {
  file.Write<uint32_t>(bytes.size());
  file.WriteText(bytes);
  file.Write(Checksum(bytes));
}

std::string ReadSection(InputFile& file) {
  std::string bytes = file.ReadText(file.Read<uint32_t>());
  if (file.Read<uint32_t>() != Checksum(bytes)) {
    Fail(ErrorCode::kBadData, "the file is damaged: the checksum that ends at byte ",
         file.position(), " is wrong");
  }
  return bytes;
}

// Writes either the records that have rows, with `floats` of each, or those that do not.
void WriteRecords(OutputFile& file, const SparseTable& table, size_t floats, bool with_tallies) {
  std::string chunk;
  table.Export([&](std::span<const TableRecord> records) {
    for (const TableRecord& record : records) {
      if ((record.row != nullptr) != (floats > 0)) continue;
      const RecordHeader header{record.id, with_tallies ? record.tally : 0, 0};
      Append(chunk, &header);
      if (floats > 0) Append(chunk, record.row, floats);
      if (chunk.size() < kChunkBytes) continue;
      WriteSection(file, chunk);
      chunk.clear();
    }
  });
  if (!chunk.empty()) WriteSection(file, chunk);
}

// `table` is null if the records are not wanted.
void ReadRecords(InputFile& file, SparseTable* table, uint64_t count, size_t floats) {
  const size_t record_bytes = sizeof(RecordHeader) + floats * sizeof(float);
  std::vector<TableRecord> records;
  while (count > 0) {
    const std::string chunk = ReadSection(file);
    Check(!chunk.empty() && chunk.size() % record_bytes == 0);
    Check(chunk.size() / record_bytes <= count);
    count -= chunk.size() / record_bytes;
    if (table == nullptr) continue;
    records.clear();
    for (size_t at = 0; at < chunk.size(); at += record_bytes) {
      RecordHeader header;
      std::memcpy(&header, &chunk[at], sizeof header);
      const auto* row = reinterpret_cast<const float*>(chunk.data() + at + sizeof header);
      records.push_back({header.id, header.tally, floats > 0 ? row : nullptr});
    }
    table->Import(records);
  }
}

void WriteTable(OutputFile& file, const std::string& name, const SparseTable& table, bool whole) {
  const TableSpec& spec = table.spec();
  const TableHistory history = whole ? table.history() : TableHistory{};
  const TableHeader header{.key = spec.key,
                           .steps = history.steps,
                           .rows = static_cast<uint64_t>(table.rows()),
                           .waiting = static_cast<uint64_t>(whole ? table.waiting() : 0),
                           .initial_a = spec.initial.a,
                           .initial_b = spec.initial.b,
                           .initial_kind = spec.initial.kind,
                           .width = static_cast<uint32_t>(spec.width),
                           .state_blocks = static_cast<uint32_t>(history.initial_state.size()),
                           .name_bytes = static_cast<uint32_t>(name.size()),
                           .optimizer_bytes = static_cast<uint32_t>(history.optimizer.size())};
  std::string section;
  Append(section, &header);
  section += name + history.optimizer;
  for (const float value : history.initial_state) Append(section, &value);
  WriteSection(file, section);
  WriteRecords(file, table, spec.width * (1 + header.state_blocks), whole);
  if (header.waiting > 0) WriteRecords(file, table, 0, whole);
}

struct TableStart {
  TableHeader header;
  std::string name;
  TableHistory history;
};

TableStart ReadStart(InputFile& file) {
  const std::string section = ReadSection(file);
  TableStart start;
  TableHeader& header = start.header;
  Check(section.size() >= sizeof header);
  std::memcpy(&header, section.data(), sizeof header);
  const size_t state_at = sizeof header + header.name_bytes + header.optimizer_bytes;
  Check(section.size() == state_at + header.state_blocks * sizeof(float));
  Check(header.width >= 1 && header.width <= TableSpec::kMaxWidth &&
        header.state_blocks <= kMaxStateBlocks && header.steps >= 0 &&
        header.steps < INT64_MAX / 2 && header.initial_kind <= Distribution::kTruncatedNormal);
  start.name = section.substr(sizeof header, header.name_bytes);
  start.history = {header.steps,
                   section.substr(sizeof header + header.name_bytes, header.optimizer_bytes)};
  for (size_t at = state_at; at < section.size(); at += sizeof(float)) {
    std::memcpy(&start.history.initial_state.emplace_back(), &section[at], sizeof(float));
  }
  return start;
}

std::unique_ptr<SparseTable> ReadBody(InputFile& file, const TableStart& start, bool is_wanted) {
  const TableHeader& header = start.header;
  const size_t floats = size_t{header.width} * (1 + header.state_blocks);
  file.Need(header.rows, sizeof(RecordHeader) + floats * sizeof(float));
  file.Need(header.waiting, sizeof(RecordHeader));
  std::unique_ptr<SparseTable> table;
  if (is_wanted) {
    const Distribution initial{static_cast<Distribution::Kind>(header.initial_kind),
                               header.initial_a, header.initial_b};
    table =
        std::make_unique<SparseTable>(TableSpec{header.width, initial, header.key}, start.history);
    table->Expect(header.rows + header.waiting);
  }
  ReadRecords(file, table.get(), header.rows, floats);
  ReadRecords(file, table.get(), header.waiting, 0);
  return table;
}

}  // namespace

void WriteTables(OutputFile& file, const std::map<std::string, const SparseTable*>& tables,
                 TableContent content) {
  file.WriteText(kMagic);
  file.Write(kVersion);
  file.Write<uint32_t>(tables.size());
  for (const auto& [name, table] : tables) {
    WriteTable(file, name, *table, content == TableContent::kEverything);
  }
}

std::map<std::string, std::unique_ptr<SparseTable>> ReadTables(
    InputFile& file, const std::function<bool(const std::string&)>& wanted) {
  if (file.size() < kMagic.size() || file.ReadText(kMagic.size()) != kMagic) {
    file.FailAsNot("a file of sparse tables");
  }
  if (const auto version = file.Read<uint32_t>(); version != kVersion) {
    Fail(ErrorCode::kUnsupported, "the file has format version ", version,
         ", and this release reads version ", kVersion);
  }
  std::map<std::string, std::unique_ptr<SparseTable>> tables;
  for (auto count = file.Read<uint32_t>(); count > 0; --count) {
    const TableStart start = ReadStart(file);
    try {
      Check(!tables.contains(start.name));
      if (auto table = ReadBody(file, start, wanted(start.name)))
        tables[start.name] = std::move(table);
    } catch (...) {
      RethrowIn(StrCat("table '", start.name, "'"));
    }
  }
  Check(file.remaining() == 0);
  return tables;
}

}  // namespace plc
