// ND4J's own published figures, which are kept outside the project.

#include "Expectations.h"

#include "llvm/Support/JSON.h"

#include <filesystem>
#include <fstream>

namespace sdfuse::test {
namespace {

namespace json = llvm::json;

const std::filesystem::path folder = SDFUSE_SHARED_DIR "/nd4j-vectors";

/// A missing field is empty.
template <typename T>
T field(const json::Value &object, llvm::StringLiteral name) {
  T value{};
  json::Path::Root root;
  json::ObjectMapper mapper(object, root);
  if (!mapper || !mapper.mapOptional(name, value))
    throw std::runtime_error(llvm::toString(root.getError()));
  return value;
}

Array readArray(const json::Value &tensor) {
  return Array::fromDoubles(dtypeFromName(field<std::string>(tensor, "dtype")),
                            field<Shape>(tensor, "shape"),
                            field<std::vector<double>>(tensor, "data"));
}

void expectPasses(const json::Value &vector) {
  SCOPED_TRACE(field<std::string>(vector, "id"));
  std::vector<Array> inputs;
  for (const json::Value &input : *vector.getAsObject()->getArray("inputs"))
    inputs.push_back(readArray(input));
  Arguments arguments{field<std::vector<int64_t>>(vector, "iargs"),
                      field<std::vector<double>>(vector, "targs")};
  if (const json::Array *flags = vector.getAsObject()->getArray("bargs"))
    for (const json::Value &flag : *flags)
      arguments.bargs.push_back(*flag.getAsBoolean());
  std::vector<Array> results = execOp(field<std::string>(vector, "op"), inputs, arguments);

  const json::Array &outputs = *vector.getAsObject()->getArray("outputs");
  ASSERT_EQ(results.size(), outputs.size());
  auto relative = field<double>(vector, "rtol"), absolute = field<double>(vector, "atol");
  for (size_t output = 0; output < outputs.size(); ++output) {
    if (outputs[output].getAsNull())
      continue;
    ASSERT_EQ(toString(results[output].dtype()), field<std::string>(outputs[output], "dtype"));
    ASSERT_EQ(results[output].shape(), field<Shape>(outputs[output], "shape"));
    auto got = results[output].toDoubles(),
         want = field<std::vector<double>>(outputs[output], "data");
    for (size_t i = 0; i < want.size(); ++i)
      ASSERT_NEAR(got[i], want[i], absolute + relative * std::abs(want[i]))
          << "output " << output << ", element " << i;
  }
}

TEST(Nd4jVectors, AllPass) {
  if (!std::filesystem::exists(folder))
    GTEST_SKIP() << folder << " is missing";
  int count = 0;
  for (const auto &entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".jsonl")
      continue;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line); ++count) {
      llvm::Expected<json::Value> vector = json::parse(line);
      ASSERT_TRUE(static_cast<bool>(vector)) << llvm::toString(vector.takeError());
      EXPECT_NO_THROW(expectPasses(*vector)) << field<std::string>(*vector, "id");
    }
  }
  EXPECT_EQ(count, 275);
}

} // namespace
} // namespace sdfuse::test
