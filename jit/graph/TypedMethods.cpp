// The typed methods' bodies are generated. Each spells out one call of the generic form.

#include "sdfuse/Ops.h"

#include <algorithm>

namespace sdfuse {
namespace {

class GenericCall {
public:
  GenericCall(const OpGroup &group, std::string_view name) : group(group), name(name) {}

  GenericCall &input(const Operand &operand) { return add(operands, operand); }
  GenericCall &inputs(const Operands &list) { return addEach(operands, list); }
  GenericCall &iarg(auto number) { return add(arguments.iargs, static_cast<int64_t>(number)); }
  GenericCall &iargs(const std::vector<int64_t> &list) { return addEach(arguments.iargs, list); }
  GenericCall &targ(double number) { return add(arguments.targs, number); }
  GenericCall &barg(bool flag) { return add(arguments.bargs, flag); }
  GenericCall &darg(DType dtype) { return add(arguments.dargs, dtype); }

  template <typename Results>
  [[gnu::noinline]] Results results() const {
    std::vector<Value> values = group.op(name, operands, arguments);
    if constexpr (std::is_same_v<Results, Value>) {
      return values.front();
    } else if constexpr (std::is_same_v<Results, std::vector<Value>>) {
      return values;
    } else {
      Results fixed;
      std::copy_n(values.begin(), fixed.size(), fixed.begin());
      return fixed;
    }
  }

private:
  [[gnu::noinline]] GenericCall &add(auto &list, const auto &entry) {
    list.push_back(entry);
    return *this;
  }

  GenericCall &addEach(auto &list, const auto &entries) {
    for (const auto &entry : entries)
      add(list, entry);
    return *this;
  }

  const OpGroup &group;
  std::string_view name;
  Operands operands;
  Arguments arguments;
};

} // namespace

#include "jit/TypedMethods.inc"

} // namespace sdfuse
