#include "sdfuse/Explanation.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace sdfuse {

static std::string bytesText(std::optional<int64_t> bytes) {
  return bytes ? llvm::formatv("{0:N}", *bytes).str() : "?";
}

static std::vector<std::string> linesOf(const KernelReport &kernel, size_t position) {
  std::vector<std::string> lines{llvm::formatv("kernel {0}: {1}, reads {2} bytes, writes {3} bytes",
                                               position, kernel.kind, bytesText(kernel.bytesRead),
                                               bytesText(kernel.bytesWritten)),
                                 "  ops: " + llvm::join(kernel.ops, ", "),
                                 "  primitives: " + llvm::join(kernel.primitives, ", ")};
  if (kernel.seconds)
    lines[0] += llvm::formatv(", {0:F1} us", *kernel.seconds * 1e6);
  for (const KernelReport::Refusal &refusal : kernel.refusals)
    lines.push_back("  not fused with " + refusal.producer + ": " + refusal.reason);
  return lines;
}

/// A left-justified line of a quoted label. Graphviz gives meaning to backslashes and to entities.
static std::string labelLine(llvm::StringRef text) {
  std::string line;
  for (char letter : text) {
    if (letter == '"' || letter == '\\')
      line += '\\';
    line += letter == '\n' ? ' ' : letter;
    if (letter == '&')
      line += "amp;";
  }
  return line + "\\l";
}

std::string Explanation::text() const {
  std::string text;
  for (auto [position, kernel] : llvm::enumerate(kernels))
    text += llvm::join(linesOf(kernel, position), "\n") + "\n";
  return arenaBytes ? text + "arena: " + bytesText(arenaBytes) + " bytes\n" : text;
}

std::string Explanation::graphviz() const {
  std::string text = "digraph kernels {\n  node [shape=box];\n";
  for (auto [position, kernel] : llvm::enumerate(kernels)) {
    text += llvm::formatv("  k{0} [label=\"{1}\"];\n", position,
                          llvm::join(llvm::map_range(linesOf(kernel, position), labelLine), ""));
    for (size_t producer : kernel.producers)
      text += llvm::formatv("  k{0} -> k{1};\n", producer, position);
  }
  return text + "}\n";
}

} // namespace sdfuse
