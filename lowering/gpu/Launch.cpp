#include "lowering/gpu/Launch.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace sdfuse::sd::gpu {

LaunchOp createLaunch(Emitter &builder, Index blocks, int64_t threads, int64_t origin) {
  Value grid = blocks.value(builder), block = Index(threads).value(builder);
  Value one = Index(1).value(builder);
  auto launch = LaunchOp::create(builder, grid, one, one, block, one, one);
  launch->setAttr(originAttrName, builder.getI64IntegerAttr(origin));
  auto inside = Emitter::atBlockEnd(launch.getLoc(), &launch.getBody().front());
  mlir::gpu::TerminatorOp::create(inside);
  return launch;
}

int64_t threadsOf(LaunchOp launch) { return *getConstantIntValue(launch.getBlockSizeX()); }

void setThreads(LaunchOp launch, int64_t threads) {
  Emitter builder(launch.getLoc(), launch);
  launch.getBlockSizeXMutable().set(Index(threads).value(builder));
}

int64_t residentBlocksOf(LaunchOp launch) {
  auto blocks = launch->getAttrOfType<IntegerAttr>(residentAttrName);
  return blocks ? blocks.getInt() : 1;
}

int64_t sharedBytesOf(LaunchOp launch) {
  Value bytes = launch.getDynamicSharedMemorySize();
  return bytes ? *getConstantIntValue(bytes) : 0;
}

void setSharedBytes(LaunchOp launch, int64_t bytes) {
  if (bytes == sharedBytesOf(launch))
    return;
  Emitter builder(launch.getLoc(), launch);
  launch.getDynamicSharedMemorySizeMutable().assign(
      arith::ConstantIntOp::create(builder, bytes, 32));
}

void guardLaunch(LaunchOp launch, function_ref<Value(Emitter &)> emitCondition) {
  Block &body = launch.getBody().front();
  auto builder = Emitter::atBlockBegin(launch.getLoc(), &body);
  auto branch = scf::IfOp::create(builder, emitCondition(builder), /*withElseRegion=*/false);
  Block *guarded = branch.thenBlock();
  guarded->getOperations().splice(guarded->begin(), body.getOperations(),
                                  std::next(branch->getIterator()), std::prev(body.end()));
}

} // namespace sdfuse::sd::gpu
