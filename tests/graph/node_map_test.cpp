#include "graph/node_map.h"

#include <gtest/gtest.h>

#include "graph/node.h"

namespace treadle::testing {
namespace {

using graph::Node;

TEST(NodeSet, NumbersItsMembersInTheOrderThatTheyCame) {
  const std::vector<Node> nodes(1000);
  graph::NodeSet set;
  EXPECT_FALSE(set.contains(nodes.data()));
  for (size_t i = 0; i < nodes.size(); i += 2) EXPECT_TRUE(set.insert(&nodes[i]));
  EXPECT_FALSE(set.insert(&nodes[2]));
  ASSERT_EQ(set.size(), 500);
  for (size_t i = 0; i < nodes.size(); ++i) EXPECT_EQ(set.number_of(&nodes[i]), i % 2 == 0 ? i / 2 : set.size());
}

TEST(NodeMap, KeepsItsEntriesInPlaceAsItGrows) {
  const std::vector<Node> nodes(1000);
  graph::NodeMap<size_t> map;
  const size_t& first = map[&nodes[1]];
  for (size_t i = 1; i < nodes.size(); ++i) map[&nodes[i]] += i;
  EXPECT_EQ(&first, map.find(&nodes[1]));
  for (size_t i = 1; i < nodes.size(); ++i) EXPECT_EQ(map.at(&nodes[i]), i);
  EXPECT_EQ(map.find(nodes.data()), nullptr);
  EXPECT_THROW(map.at(nodes.data()), std::out_of_range);
}

}  // namespace
}  // namespace treadle::testing
