#include "jit/Slice.h"

#include "dialect/Dialect.h"
#include "jit/Compiler.h"
#include "jit/Types.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"

using mlir::func::FuncOp;

namespace sdfuse {

Slice::Slice(GraphState &graph, std::vector<NodeId> results)
    : graph(graph.shared_from_this()), results(std::move(results)) {
  llvm::DenseSet<mlir::Value> needed;
  for (NodeId result : this->results)
    needed.insert(graph.nodes()[result].value);
  for (mlir::Operation &op : llvm::reverse(graph.body())) {
    if (llvm::none_of(op.getResults(), [&](mlir::Value result) { return needed.contains(result); }))
      continue;
    ops.push_back(&op);
    needed.insert_range(op.getOperands());
  }
  std::ranges::reverse(ops);

  for (bool placeholders : {true, false}) {
    for (mlir::BlockArgument argument : graph.body().getArguments()) {
      NodeId id = graph.nodeOf(argument);
      if (needed.contains(argument) &&
          (graph.nodes()[id].kind == NodeKind::Placeholder) == placeholders)
        argumentNodes.push_back(id);
    }
  }
}

template <typename Use>
auto Slice::withModule(ShapeRef symbols, Use use) const {
  mlir::MLIRContext *context = graph->context();
  context->loadDialect<mlir::func::FuncDialect>();
  mlir::ImplicitLocOpBuilder builder(mlir::UnknownLoc::get(context), context);
  mlir::OwningOpRef module(mlir::ModuleOp::create(builder));
  builder.setInsertionPointToStart(module->getBody());
  auto function = FuncOp::create(builder, entryName, builder.getFunctionType({}, {}));
  mlir::Block *body = function.addEntryBlock();
  builder.setInsertionPointToStart(body);

  mlir::IRMapping copies;
  auto symbol = symbols.begin();
  for (NodeId id : argumentNodes) {
    const Node &node = graph->nodes()[id];
    TensorInfo info = node.info();
    for (int64_t &extent : info.shape)
      if (extent == dynamic && symbol != symbols.end())
        extent = *symbol++;
    copies.map(node.value, body->addArgument(plainTensorType(info.dtype, info.shape, context),
                                             node.value.getLoc()));
  }
  // The first pass infers every type again, from those of the arguments.
  for (mlir::Operation *op : ops)
    builder.clone(*op, copies);
  llvm::SmallVector<mlir::Value> returned;
  for (NodeId id : results)
    returned.push_back(copies.lookup(graph->nodes()[id].value));
  mlir::func::ReturnOp::create(builder, returned);
  function.setType(builder.getFunctionType(body->getArgumentTypes(), mlir::ValueRange(returned)));

  for (auto [index, id] : llvm::enumerate(argumentNodes))
    if (graph->nodes()[id].kind == NodeKind::Constant)
      function.setArgAttr(index, sd::SDDialect::constantAttrName, builder.getUnitAttr());
  return use(*module);
}

ObjectCode Slice::compileCode(ShapeRef symbols, const CompileOptions &options,
                              Purpose purpose) const {
  return withModule(symbols,
                    [&](mlir::ModuleOp module) { return compileModule(module, options, purpose); });
}

Program::Parts Slice::programParts() const {
  Program::Parts parts;
  for (NodeId id : argumentNodes) {
    const Node &node = graph->nodes()[id];
    if (node.kind == NodeKind::Placeholder) {
      parts.inputs.push_back(node.info());
      continue;
    }
    parts.stored.push_back(node.contents);
    if (node.kind != NodeKind::Constant)
      parts.contentsMutex = graph->contentsMutex;
  }
  for (NodeId id : results)
    parts.results.push_back(graph->nodes()[id].info());
  return parts;
}

std::shared_ptr<const Program> Slice::compile(const CompileOptions &options,
                                              llvm::ArrayRef<NodeId> updated) const {
  Program::Parts parts = programParts();
  parts.run.maxThreads = options.threads;
  parts.results.resize(results.size() - updated.size());
  for (NodeId id : updated)
    parts.updatedArguments.push_back(llvm::find(argumentNodes, id) - argumentNodes.begin());
  parts.recompile = [slice = *this, options](ShapeRef symbols, Purpose purpose) {
    auto lock = slice.graph->open();
    return slice.compileCode(symbols, options, purpose);
  };
  return std::make_shared<Program>(std::move(parts), compileCode({}, options, Purpose::Run));
}

std::shared_ptr<const Program> Slice::compileOnce() const {
  return std::make_shared<Program>(programParts(), compileCode({}, {}, Purpose::Run));
}

std::string Slice::print(std::string_view stage, const CompileOptions &options) const {
  return withModule({},
                    [&](mlir::ModuleOp module) { return printAfterStage(module, stage, options); });
}

} // namespace sdfuse
