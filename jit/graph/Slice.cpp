#include "jit/graph/Slice.h"

#include "dialect/Deferred.h"
#include "dialect/Structure.h"
#include "jit/compile/Compiler.h"
#include "jit/compile/Types.h"
#include "jit/graph/AddOp.h"
#include "jit/support/Fail.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

using mlir::func::FuncOp;

namespace sdfuse {
namespace {

struct Dependencies {
  std::vector<NodeId> sources;
  std::vector<mlir::Operation *> ops;
};

Dependencies dependenciesOf(GraphState &graph, llvm::ArrayRef<NodeId> results) {
  Dependencies found;
  llvm::DenseSet<mlir::Value> needed;
  for (NodeId result : results)
    needed.insert(graph.nodes()[result].value);
  for (mlir::Operation &op : llvm::reverse(graph.body())) {
    if (llvm::none_of(op.getResults(), [&](mlir::Value result) { return needed.contains(result); }))
      continue;
    found.ops.push_back(&op);
    needed.insert_range(op.getOperands());
  }
  std::ranges::reverse(found.ops);
  for (mlir::BlockArgument argument : graph.body().getArguments())
    if (needed.contains(argument))
      found.sources.push_back(graph.nodeAt(argument));
  std::ranges::sort(found.sources);
  return found;
}

llvm::SetVector<NodeId> inCallingOrder(GraphState &graph, llvm::ArrayRef<NodeId> sources,
                                       llvm::ArrayRef<NodeId> leading) {
  llvm::SetVector<NodeId> order(leading.begin(), leading.end());
  for (NodeId id : sources)
    if (graph.nodes()[id].kind == NodeKind::Placeholder)
      order.insert(id);
  order.insert_range(sources);
  return order;
}

/// The attributes of an argument that every call passes the same contents for.
mlir::DictionaryAttr asConstant(mlir::Builder &builder) {
  return builder.getDictionaryAttr(
      builder.getNamedAttr(sd::SDDialect::constantAttrName, builder.getUnitAttr()));
}

/// Whether it is a variable that the code may take for a constant between its changes.
bool settle(const Node &node) { return node.kind == NodeKind::Variable && node.contents->settle(); }

FuncOp copyAsFunction(GraphState &graph, llvm::ArrayRef<Node> arguments,
                      llvm::ArrayRef<mlir::Operation *> ops, llvm::ArrayRef<NodeId> results,
                      bool onlyPredicts) {
  mlir::MLIRContext *context = graph.context();
  context->loadDialect<mlir::func::FuncDialect>();
  mlir::ImplicitLocOpBuilder builder(mlir::UnknownLoc::get(context), context);
  auto function = FuncOp::create(builder, entryName, builder.getFunctionType({}, {}));
  mlir::Block *body = function.addEntryBlock();
  builder.setInsertionPointToStart(body);

  mlir::IRMapping copies;
  llvm::SmallVector<mlir::DictionaryAttr> attributes;
  for (const Node &node : arguments) {
    copies.map(node.value, body->addArgument(plainType(node.value.getType()), node.value.getLoc()));
    bool isConstant = node.kind == NodeKind::Constant || (onlyPredicts && settle(node));
    attributes.push_back(isConstant ? asConstant(builder) : builder.getDictionaryAttr({}));
  }
  // The first pass infers every type again, from those of the arguments.
  for (mlir::Operation *op : ops)
    builder.clone(*op, copies);
  llvm::SmallVector<mlir::Value> returned;
  for (NodeId id : results)
    returned.push_back(copies.lookup(graph.nodes()[id].value));
  mlir::func::ReturnOp::create(builder, returned);
  function.setType(builder.getFunctionType(body->getArgumentTypes(), mlir::ValueRange(returned)));
  if (llvm::any_of(attributes, [](mlir::DictionaryAttr each) { return !each.empty(); }))
    function.setAllArgAttrs(attributes);
  return function;
}

void fixExtents(FuncOp function, ShapeRef symbols) {
  auto symbol = symbols.begin();
  for (mlir::BlockArgument argument : function.getArguments()) {
    Shape shape = extentsOf(argument.getType());
    for (int64_t &extent : shape)
      if (extent == dynamic)
        extent = *symbol++;
    argument.setType(plainTensorType(dtypeOf(argument.getType()), shape, function.getContext()));
  }
  function.setType(mlir::FunctionType::get(function.getContext(),
                                           function.front().getArgumentTypes(),
                                           function.front().back().getOperandTypes()));
}

} // namespace

std::vector<NodeId> sourcesOf(GraphState &graph, llvm::ArrayRef<NodeId> results) {
  return dependenciesOf(graph, results).sources;
}

/// A hint at what a user may want to compute: the named results that nothing reads.
static std::string suggestOutputs(const GraphState &graph) {
  constexpr size_t most = 8;
  std::vector<std::string> names;
  for (const Node &node : graph.nodes())
    if (node.kind == NodeKind::Result && !node.isAnonymous && node.value.use_empty())
      names.push_back("'" + node.name + "'");
  return names.empty() ? ""
                       : "; it ends in " + llvm::join(llvm::ArrayRef(names).take_back(most), ", ");
}

Slice sliceFor(GraphState &graph, const Operands &outputs, const Operands &gradients) {
  std::vector<NodeId> results = outputs.empty() ? graph.outputs : graph.find(outputs);
  if (results.empty())
    fail("a function needs at least one output, and the graph has no default{0}",
         suggestOutputs(graph));
  std::optional<Slice> slice;
  graph.temporarily([&] {
    llvm::append_range(results, addGradients(graph, results.front(), graph.find(gradients)));
    slice.emplace(graph, results, llvm::ArrayRef<NodeId>(),
                  outputs.empty() ? graph.features : std::vector<NodeId>());
  });
  return *slice;
}

Slice::Slice(GraphState &graph, llvm::ArrayRef<NodeId> results, llvm::ArrayRef<NodeId> updated,
             llvm::ArrayRef<NodeId> leading)
    : source(graph.shared_from_this()), copy(std::make_shared<Copy>()) {
  Dependencies dependencies = dependenciesOf(graph, results);
  // Variables seldom change between predictions, but do between any two gradients.
  bool onlyPredicts = updated.empty() && llvm::none_of(dependencies.ops, llvm::IsaPred<sd::GradOp>);
  Program::Parts &parts = copy->parts;
  llvm::DenseMap<NodeId, size_t> positions;
  for (NodeId id : inCallingOrder(graph, dependencies.sources, leading)) {
    positions[id] = copy->arguments.size();
    const Node &node = copy->arguments.emplace_back(graph.nodes()[id]);
    if (node.kind == NodeKind::Placeholder) {
      parts.inputs.push_back(node.info());
      copy->isDeferred |= !parts.inputs.back().hasRank;
      continue;
    }
    if (node.kind == NodeKind::Constant)
      parts.constants.push_back(parts.stored.size());
    if (onlyPredicts && settle(node))
      parts.settled.push_back(parts.stored.size());
    parts.stored.push_back(node.contents);
    if (node.kind != NodeKind::Constant)
      parts.contentsMutex = graph.contentsMutex;
  }
  for (NodeId id : results.drop_back(updated.size()))
    parts.results.push_back(graph.nodes()[id].info());
  for (NodeId id : updated)
    parts.updates.push_back({positions.at(id), graph.nodes()[id].name});
  copy->isDeferred |= llvm::any_of(dependencies.ops, llvm::IsaPred<sd::DeferredOp>);
  copy->function = copyAsFunction(graph, copy->arguments, dependencies.ops, results, onlyPredicts)
                       .getOperation();
}

mlir::Block &Slice::body() const { return cast<FuncOp>(*copy->function).front(); }

void Slice::refuseWhatIsMissing() const {
  llvm::MapVector<llvm::StringRef, std::string> phrases;
  for (sd::DeferredOp op : body().getOps<sd::DeferredOp>())
    if (std::optional<llvm::StringRef> missing = op.getMissing())
      phrases.try_emplace(*missing,
                          llvm::formatv("{0} (for '{1}')", *missing,
                                        cast<mlir::NameLoc>(op.getLoc()).getName().str()));
  if (!phrases.empty())
    fail("the results need what sdfuse does not support: {0}",
         llvm::join(llvm::make_second_range(phrases), "; "));
}

void Slice::freezeVariables() {
  auto function = cast<FuncOp>(*copy->function);
  mlir::Builder builder(function.getContext());
  llvm::SmallVector<mlir::DictionaryAttr> attributes(copy->parts.inputs.size(),
                                                     builder.getDictionaryAttr({}));
  attributes.resize(copy->arguments.size(), asConstant(builder));
  function.setAllArgAttrs(attributes);
}

template <typename Use>
auto Slice::withModule(ShapeRef symbols, Use use) const {
  auto lock = source->open();
  mlir::OwningOpRef module(mlir::ModuleOp::create(mlir::UnknownLoc::get(source->context())));
  FuncOp function = cast<FuncOp>(*copy->function).clone();
  module->push_back(function);
  if (!symbols.empty())
    fixExtents(function, symbols);
  return use(*module);
}

ObjectCode Slice::compileCode(ShapeRef symbols, const CompileOptions &options,
                              Purpose purpose) const {
  return withModule(symbols,
                    [&](mlir::ModuleOp module) { return compileModule(module, options, purpose); });
}

std::shared_ptr<const Program> Slice::compile(const CompileOptions &options) const {
  Program::Parts parts = copy->parts;
  parts.run.maxThreads = options.threads;
  parts.recompile = [slice = *this, options](ShapeRef symbols, Purpose purpose) {
    return slice.compileCode(symbols, options, purpose);
  };
  return std::make_shared<Program>(std::move(parts), compileCode({}, options, Purpose::Run));
}

std::shared_ptr<const Program> Slice::compileOnce(const CompileOptions &options) const {
  return std::make_shared<Program>(copy->parts, compileCode({}, options, Purpose::Run));
}

std::string Slice::print(std::string_view stage, const CompileOptions &options) const {
  return withModule({},
                    [&](mlir::ModuleOp module) { return printAfterStage(module, stage, options); });
}

} // namespace sdfuse
