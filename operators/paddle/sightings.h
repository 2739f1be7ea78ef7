// Collects the ids that a step's training lookups see, before any pass can merge or drop one.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "framework/ir/builder.h"
#include "operators/defs/lookup.h"

namespace plc {

class Frame;

class TableSightings {
 public:
  // Records a lookup of `ids`, which has the LoD `offsets` unless that is null.
  void Add(Frame& frame, Builder& b, const std::string& table, const std::string& entry, Value* ids,
           Value* offsets, std::optional<int64_t> padding);

  // Writes what was recorded to the table, by an `admit` node. Does nothing the second time.
  void Admit(Frame& frame, const std::string& table);
  void AdmitAll(Frame& frame);

 private:
  struct Seen {
    std::string entry;
    ErrorSite site;
    LookupLayout layout = {};
    Values ids = {};
    Values shows = {};  // For each id, under a show-click policy.
    Values clicks = {};
  };
  std::map<std::string, Seen> tables_;
};

}  // namespace plc
