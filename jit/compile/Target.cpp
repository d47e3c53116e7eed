#include "jit/compile/Target.h"

#include "jit/support/Fail.h"
#include "lowering/gpu/Target.h"

#include "llvm/ADT/StringExtras.h"

namespace sdfuse {

Target::Target(std::string_view name) {
  if (name == "cpu")
    return;
  llvm::StringRef rest = name;
  if (rest.consume_front("cpu:")) {
    processor = &Processor::withOnly(rest);
    if (processor->architecture() != Processor::host().architecture())
      fail("the target '{0}' is for {1}, but this machine is {2}", name, processor->architecture(),
           Processor::host().architecture());
    return;
  }
  device = 0;
  if (name == "cuda")
    return;
  uint16_t number = 0;
  bool isCuda = rest.consume_front("cuda:");
  namesDevice = !rest.consume_front("sm_");
  if (!isCuda || rest.getAsInteger(10, number))
    fail("the target '{0}' is not supported; use 'cpu', 'cuda', a device such as 'cuda:1', or an "
         "architecture such as 'cpu:x86-64-v3' or 'cuda:sm_80'",
         name);
  if (namesDevice)
    device = number;
  else
    sm = number;
  if (sm && *sm < sd::GpuTarget::oldestSm)
    fail("the target '{0}' is too old; sdfuse needs sm_{1} or later", name,
         sd::GpuTarget::oldestSm);
}

void Target::checkHostCanRun() const {
  if (processor == &Processor::host())
    return;
  std::vector<std::string> missing = processor->usedFeatures();
  std::erase_if(missing, [](const std::string &name) { return Processor::host().has(name); });
  if (!missing.empty())
    fail("this processor cannot run code for {0}: it lacks {1}", processor->model,
         llvm::join(missing, ", "));
}

} // namespace sdfuse
