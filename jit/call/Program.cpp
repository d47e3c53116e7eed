#include "jit/call/Program.h"

#include "jit/call/Frames.h"
#include "jit/call/Overlaps.h"
#include "jit/support/Fail.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace sdfuse {
namespace {

void checkType(const char *what, const std::string &name, const ArrayView &given, DType dtype,
               ShapeRef shape) {
  if (given.dtype != dtype)
    fail("{0} '{1}' must be {2} but is {3}", what, name, toString(dtype), toString(given.dtype));
  if (!fits(given.shape, shape))
    fail("{0} '{1}' must have shape {2} but has {3}", what, name, toString(shape),
         toString(given.shape));
  checkedBytes(given);
}

/// `device` is the function's.
[[noreturn, gnu::noinline]] void failForPlace(const char *what, const std::string &name, int given,
                                              int device) {
  fail("{0} '{1}' is on cuda:{2}, but the function runs on {3}", what, name, given,
       device == onHost ? "the CPU" : "cuda:" + std::to_string(device));
}

void checkPlace(const char *what, const std::string &name, int given, int device) {
  if (given != onHost && given != device)
    failForPlace(what, name, given, device);
}

/// Uses `storage` unless the shape is static.
ShapeRef resultShape(const ResultSignature &result, ShapeRef symbols,
                     llvm::SmallVectorImpl<int64_t> &storage) {
  if (result.dynamicExtents.empty())
    return result.shape;
  storage.clear();
  auto formula = result.dynamicExtents.begin();
  for (int64_t extent : result.shape)
    storage.push_back(extent != dynamic ? extent
                                        : formula++->evaluate(symbols).value_or(INT64_MAX));
  elementCount(storage);
  return storage;
}

void prepare(const Executable &code, const Program::Parts &parts, Caller &caller) {
  if (!code.signature().hasPrepare)
    return;
  uint64_t version = 1;
  for (size_t position : parts.settled)
    version += parts.stored[position]->changes();
  if (code.isPrepared(version))
    return;
  // A step may be writing the other arrays.
  std::vector<abi::Word> addresses(parts.stored.size());
  for (size_t position : llvm::concat<const size_t>(parts.constants, parts.settled))
    addresses[position] = reinterpret_cast<abi::Word>(parts.stored[position]->read().data());
  code.prepare(addresses, version, caller);
}

} // namespace

void failForCount(const char *what, const std::vector<TensorInfo> &wanted, size_t count) {
  fail("the function has {0} {1} ({2}) but got {3}", wanted.size(), what,
       llvm::join(llvm::map_range(wanted, std::mem_fn(&TensorInfo::name)), ", "), count);
}

void checkInput(const TensorInfo &wanted, const ArrayView &given) {
  checkType("the input", wanted.name, given, wanted.dtype,
            wanted.hasRank ? ShapeRef(wanted.shape) : given.shape);
}

Program::Program(Parts parts, ObjectCode code)
    : parts(std::move(parts)), general(std::move(code), this->parts.run) {
  // Variables may be read only under the lock that a call takes.
  if (ArrayCollector nobody; this->parts.settled.empty())
    prepare(general, this->parts, nobody);
}

Program::Symbols Program::checkInputs(std::span<const ArrayView> inputs) const {
  if (inputs.size() != parts.inputs.size())
    failForCount("inputs", parts.inputs, inputs.size());
  Symbols symbols;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const TensorInfo &wanted = parts.inputs[index];
    checkInput(wanted, inputs[index]);
    for (size_t axis = 0; axis < wanted.shape.size(); ++axis)
      if (wanted.shape[axis] == dynamic)
        symbols.push_back(inputs[index].shape[axis]);
  }
  return symbols;
}

std::shared_ptr<const Executable> Program::variant(ShapeRef symbols, Caller &caller) const {
  CacheKey key;
  key.addList(symbols);
  {
    std::lock_guard lock(variantsMutex);
    if (const auto *known = variants.find(key))
      return *known;
  }
  caller.willBlock();
  auto code = std::make_shared<Executable>(parts.recompile(symbols, Purpose::Run), parts.run);
  std::shared_ptr<const Executable> dropped;
  std::lock_guard lock(variantsMutex);
  dropped = variants.store(key, code);
  return code;
}

std::shared_ptr<const Executable> Program::specialized(Symbols &symbols, Caller &caller) const {
  // Mostly an extent of 1 is being broadcast. The others stay dynamic, for the calls to come.
  Symbols onesFixed, others;
  for (int64_t symbol : symbols) {
    onesFixed.push_back(symbol == 1 ? 1 : dynamic);
    if (symbol != 1)
      others.push_back(symbol);
  }
  if (!others.empty() && others.size() < symbols.size()) {
    std::shared_ptr<const Executable> code;
    try {
      code = variant(onesFixed, caller);
    } catch (const Error &) {
      // With every extent known, the op's message can give them all.
      code = nullptr;
    }
    if (code && code->signature().admits(others)) {
      symbols = others;
      return code;
    }
  }
  return variant(std::exchange(symbols, {}), caller);
}

void Program::call(std::span<const ArrayView> inputs, Outputs outputs, Caller &caller) const {
  if (!parts.contentsMutex)
    return callLocked(inputs, outputs, caller);
  auto lock = acquire<std::shared_lock>(parts.contentsMutex.get(), caller);
  callLocked(inputs, outputs, caller);
}

/// Inlining all of it saves a twentieth of a trivial call.
[[gnu::always_inline, gnu::flatten]] inline void Program::run(auto &&frame, const Executable &code,
                                                              ShapeRef symbols,
                                                              std::span<const ArrayView> inputs,
                                                              Outputs outputs) const {
  const Signature &signature = code.signature();
  llvm::SmallBitVector detours;
  if (outputs || !parts.updates.empty())
    detours = findDetours(parts, signature, inputs, outputs);
  for (size_t index = 0; index < inputs.size(); ++index) {
    checkPlace("the input", parts.inputs[index].name, inputs[index].device, code.device());
    frame.addInput(inputs[index]);
    frame.addExtents(inputs[index].shape, signature.argumentShapes[index]);
  }
  for (const std::shared_ptr<Stored> &array : parts.stored)
    frame.addStored(*array);

  auto result = signature.results.begin();
  llvm::SmallVector<int64_t, 8> storage;
  for (size_t index = 0; index < parts.results.size(); ++index, ++result) {
    ShapeRef shape = resultShape(*result, symbols, storage);
    if (outputs) {
      ArrayView output = readOnly((*outputs)[index]);
      checkType("the output", parts.results[index].name, output, result->dtype, shape);
      checkPlace("the output", parts.results[index].name, output.device, code.device());
      frame.addTarget((*outputs)[index], !detours.test(index));
    } else {
      frame.addResult(result->dtype, shape);
    }
    frame.addExtents(shape, result->shape);
  }
  for (auto [index, update] : llvm::enumerate(parts.updates))
    frame.addUpdate(*parts.stored[update.argument - inputs.size()],
                    !detours.test(parts.results.size() + index));
  frame.run(code);
}

void Program::callLocked(std::span<const ArrayView> inputs, Outputs outputs, Caller &caller) const {
  Symbols symbols = checkInputs(inputs);
  std::shared_ptr<const Executable> special;
  if (!general.signature().admits(symbols))
    special = specialized(symbols, caller);
  const Executable &code = special ? *special : general;
  code.signature().checkSizes(symbols);
  prepare(code, parts, caller);
  if (code.device() == onHost)
    run(HostFrame(caller), code, symbols, inputs, outputs);
  else
    run(DeviceFrame(caller, code.device()), code, symbols, inputs, outputs);
}

} // namespace sdfuse
