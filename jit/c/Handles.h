// What the C API's opaque pointers point to.

#pragma once

#include "jit/runtime/Fork.h"

#include "sdfuse/Graph.h"
#include "sdfuse/c_api.h"

#include <deque>
#include <set>

// NOLINTBEGIN(readability-identifier-naming)

/// What it hands out must last as long as it does. It keeps each thing once, so that a question
/// that is asked again takes no more memory.
struct sdfuse_graph : sdfuse::Graph {
  explicit sdfuse_graph(const Graph &graph = {}) : Graph(graph) {}

  /// Gives the values consecutive numbers, and returns the first.
  sdfuse_value number(const std::vector<sdfuse::Value> &values);
  sdfuse::Value at(sdfuse_value number);
  sdfuse::Operands at(const sdfuse_value *numbers, size_t count);

  sdfuse_tensor_info lendInfo(sdfuse_value number);
  const std::vector<sdfuse_op_summary> &lendOps();

private:
  const char *keep(const std::string &text) { return texts.insert(text).first->c_str(); }

  sdfuse::runtime::ForkSafeMutex<> mutex;
  std::vector<sdfuse::Value> numbered{sdfuse::Value()};
  /// By the nodes of each list that has been numbered.
  std::map<std::vector<size_t>, sdfuse_value> firstNumbers;
  std::set<std::string> texts;
  std::set<sdfuse::Shape> shapes;
  std::deque<std::vector<sdfuse_op_summary>> opLists;
};

struct sdfuse_function : sdfuse::Function {};
struct sdfuse_trainer : sdfuse::Trainer {};

struct sdfuse_arrays : std::vector<sdfuse::Array> {
  explicit sdfuse_arrays(vector arrays) : vector(std::move(arrays)) {}
  explicit sdfuse_arrays(sdfuse::Array array) { push_back(std::move(array)); }
};

// NOLINTEND(readability-identifier-naming)
