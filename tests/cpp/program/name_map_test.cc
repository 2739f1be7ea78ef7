// The hash table that holds a program's names.
#include "framework/base/name_map.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

namespace plc {
namespace {

TEST(NameMapTest, AgreesWithAnOrderedMapAndKeepsTheOrderOfAddition) {
  std::mt19937 random(7);
  NameMap<int> names;
  std::map<std::string, int> expected;
  std::vector<std::string> order;
  for (int turn = 0; turn < 20000; ++turn) {
    const std::string name = std::string(random() % 20, 'x') + std::to_string(random() % 500);
    ASSERT_EQ(names.contains(name), expected.contains(name));
    if (!expected.contains(name)) order.push_back(name);
    ASSERT_EQ(names[name] += turn, expected[name] += turn);
  }
  std::vector<std::string> listed;
  for (const auto& [name, value] : names) listed.push_back(name);
  EXPECT_EQ(listed, order);
}

TEST(NameMapTest, AValueStaysAtItsAddressAndACopyIsApart) {
  NameMap<int> names;
  EXPECT_EQ(names.Find(""), nullptr);
  const int* first = &(names[""] = 1);
  for (int i = 0; i < 1000; ++i) names[std::to_string(i)] = i;
  EXPECT_EQ(names.Find(""), first);
  NameMap<int> copy = names;
  copy[""] = 2;
  EXPECT_EQ(*first, 1);
  EXPECT_EQ(copy["999"], 999);
  EXPECT_EQ(copy.size(), 1001);
}

}  // namespace
}  // namespace plc
