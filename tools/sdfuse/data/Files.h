#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace sdfuse::command {

/// All of a file's bytes. The path "-" is standard input.
class InputFile {
public:
  explicit InputFile(const std::string &path);
  InputFile(const InputFile &) = delete;
  ~InputFile();

  std::string_view bytes() const { return mapped.empty() ? piped : mapped; }

private:
  std::string_view mapped;
  std::string piped;
};

/// Reports a full disk, and leaves no half of a file behind.
void writeFile(const std::filesystem::path &path, const std::function<void(std::ostream &)> &write);

} // namespace sdfuse::command
