#include "jit/compile/Target.h"

#include "jit/support/Fail.h"
#include "lowering/gpu/Target.h"

namespace sdfuse {

Target::Target(std::string_view name) {
  if (name == "cpu")
    return;
  device = 0;
  if (name == "cuda")
    return;
  llvm::StringRef rest = name;
  uint16_t number = 0;
  bool isCuda = rest.consume_front("cuda:");
  namesDevice = !rest.consume_front("sm_");
  if (!isCuda || rest.getAsInteger(10, number))
    fail("the target '{0}' is not supported; use 'cpu', 'cuda', a device such as 'cuda:1', or an "
         "architecture such as 'cuda:sm_80'",
         name);
  if (namesDevice)
    device = number;
  else
    sm = number;
  if (sm && *sm < sd::GpuTarget::oldestSm)
    fail("the target '{0}' is too old; sdfuse needs sm_{1} or later", name,
         sd::GpuTarget::oldestSm);
}

} // namespace sdfuse
