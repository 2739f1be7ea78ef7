// Our file of sparse tables. docs/files.md gives the layout.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "framework/program/file.h"
#include "framework/sparse/sparse_table.h"

namespace plc {

enum class TableContent {
  kEverything,
  kWeights,  // No waiting ids, tallies or optimizer state: enough to predict.
};

// Streams the tables out, with a fixed amount of extra memory.
void WriteTables(OutputFile& file, const std::map<std::string, const SparseTable*>& tables,
                 TableContent content);

// The tables whose names are `wanted`. The others are only checked.
std::map<std::string, std::unique_ptr<SparseTable>> ReadTables(
    InputFile& file, const std::function<bool(const std::string&)>& wanted);

}  // namespace plc
