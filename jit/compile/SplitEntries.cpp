#include "jit/compile/SplitEntries.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace sdfuse {
namespace {

/// A few hundred launches. Up to here, splitting saves no compile time.
constexpr size_t maxEntryInstructions = 5000;
constexpr size_t maxPartInstructions = 250;
/// Shorter stretches, such as those between two checks, are not worth a call.
constexpr size_t minPartInstructions = 16;

Function *functionOf(Value *value) {
  if (auto *argument = dyn_cast<Argument>(value))
    return argument->getParent();
  auto *instruction = dyn_cast<Instruction>(value);
  return instruction ? instruction->getFunction() : nullptr;
}

/// Values pass between the entry and its parts through a frame on the entry's stack, so that none
/// stays in a register from one part to the next.
class Splitter {
public:
  explicit Splitter(Function &entry)
      : entry(entry), builder(&entry.front().front()),
        frame(builder.CreateAlloca(builder.getInt64Ty(), builder.getInt64(0))) {
    frame->setAlignment(word);
  }

  void run() {
    for (BasicBlock &block : entry)
      split(block);
    SmallVector<Use *> strays;
    for (Function *function : functions)
      for (Instruction &instruction : instructions(function))
        for (Use &use : instruction.operands())
          if (Function *home = functionOf(use); home && home != function)
            strays.push_back(&use);
    for (Use *use : strays)
      passThroughFrame(*use);
    frame->setOperand(0, builder.getInt64(numWords));
  }

private:
  void split(BasicBlock &block) {
    auto mustStay = [](Instruction &each) {
      return isa<AllocaInst, PHINode>(each) || each.isTerminator();
    };
    for (auto next = block.begin(); next != block.end();) {
      auto first = next;
      size_t length = 0;
      for (; length < maxPartInstructions && !mustStay(*next); ++next)
        ++length;
      if (length >= minPartInstructions)
        moveToPart(first, next);
      else
        ++next;
    }
  }

  void moveToPart(BasicBlock::iterator first, BasicBlock::iterator end) {
    Function *part = Function::Create(
        FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), /*isVarArg=*/false),
        Function::InternalLinkage, entry.getName() + ".part", entry.getParent());
    part->addParamAttr(0, Attribute::NoAlias);
    functions.push_back(part);
    builder.SetInsertPoint(first);
    builder.CreateCall(part, frame);
    BasicBlock *body = BasicBlock::Create(entry.getContext(), "", part);
    body->splice(body->end(), first->getParent(), first, end);
    ReturnInst::Create(entry.getContext(), body);
  }

  /// For use where the builder stands.
  Value *addressOf(uint64_t position) {
    Function *function = builder.GetInsertBlock()->getParent();
    Value *base = function == &entry ? static_cast<Value *>(frame) : function->getArg(0);
    return builder.CreateConstGEP1_64(builder.getInt64Ty(), base, position);
  }

  /// Has `value` stored as soon as it exists.
  uint64_t wordOf(Value *value) {
    auto [known, isNew] = words.try_emplace(value, numWords);
    if (isNew) {
      numWords +=
          divideCeil(entry.getDataLayout().getTypeAllocSize(value->getType()), word.value());
      auto *definition = isa<Argument>(value) ? frame : cast<Instruction>(value);
      builder.SetInsertPoint(*definition->getInsertionPointAfterDef());
      builder.CreateAlignedStore(value, addressOf(known->second), word);
    }
    return known->second;
  }

  void passThroughFrame(Use &use) {
    uint64_t position = wordOf(use);
    auto *user = cast<Instruction>(use.getUser());
    auto *phi = dyn_cast<PHINode>(user);
    builder.SetInsertPoint(phi ? phi->getIncomingBlock(use)->getTerminator() : user);
    use.set(builder.CreateAlignedLoad(use->getType(), addressOf(position), word));
  }

  static constexpr Align word = Align::Of<int64_t>();

  Function &entry;
  IRBuilder<> builder;
  AllocaInst *frame;
  SmallVector<Function *> functions{&entry};
  DenseMap<Value *, uint64_t> words;
  uint64_t numWords = 0;
};

} // namespace

void splitLongEntries(Module &module) {
  for (Function *function : to_vector(make_pointer_range(module))) {
    if (!function->hasExternalLinkage() || function->getInstructionCount() <= maxEntryInstructions)
      continue;
    // What is left of the buffers' descriptors would fill the frame.
    for (BasicBlock &block : *function)
      SimplifyInstructionsInBlock(&block);
    Splitter(*function).run();
  }
}

} // namespace sdfuse
