// Trains a classifier of relu layers on Fashion-MNIST, under the hinge loss.
//
//   fashion_mnist [directory of the data set]

#include "sdfuse/sdfuse.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <zlib.h>

using namespace sdfuse;

namespace {

constexpr int64_t pixels = int64_t{28} * 28, classes = 10;

/// Reads a gzipped IDX file of bytes: its type, its big-endian extents, and then its elements.
Array readIdx(const std::string &path) {
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file)
    throw Error("cannot open " + path + "; install Debian's dataset-fashion-mnist");
  auto read = [&](void *to, size_t bytes) {
    if (gzfread(to, 1, bytes, file.get()) != bytes)
      throw Error(path + " is cut short or damaged");
  };
  auto readWord = [&] {
    uint8_t bytes[4];
    read(bytes, sizeof bytes);
    return int64_t{bytes[0]} << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
  };
  int64_t magic = readWord();
  if (magic >> 8 != 0x08)
    throw Error(path + " is no IDX file of bytes");
  Shape shape(magic & 0xff);
  std::ranges::generate(shape, readWord);
  Array array = Array::uninitialized(DType::UInt8, shape);
  read(array.data(), array.bytes());
  return array;
}

struct Examples {
  Examples(const std::string &directory, const std::string &part)
      : images(readIdx(directory + "/" + part + "-images-idx3-ubyte.gz")),
        labels(readIdx(directory + "/" + part + "-labels-idx1-ubyte.gz")) {}

  Array images, labels;
};

Value pixelsOf(const Graph &g) {
  Value images = g.placeholder("images", DType::UInt8, {dynamic, 28, 28});
  return g.castTo(g.reshape(images, {-1, pixels}), DType::Float32);
}

/// The mean and the variance of each pixel, in one pass over the images.
std::vector<Array> pixelMoments(const Array &images) {
  Graph g;
  // A shift near the mean keeps the variance from cancelling.
  std::vector<Value> sums = g.math().sufficientStatistics(pixelsOf(g), {0}, 64);
  auto [mean, variance] = g.math().normalizeMoments(sums[0], sums[1], sums[2], sums[3]);
  return g.compile({mean, variance})(images);
}

/// A score for each class.
Value network(const Graph &g, Value x) {
  auto parameters = [&](const std::string &name, int64_t outputs) {
    Array weights = init::heNormal({x.shape()[1], outputs}, /*seed=*/outputs);
    return std::pair(g.var(name + "/w", weights),
                     g.var(name + "/b", Array::zeros(DType::Float32, {outputs})));
  };
  for (int64_t width : {256, 128}) {
    auto [w, b] = parameters("hidden" + std::to_string(width), width);
    x = g.nn().reluLayer(x, w, b);
  }
  auto [w, b] = parameters("output", classes);
  return g.nn().linear(x, w, b);
}

void run(const std::string &directory) {
  Examples training(directory, "train"), test(directory, "t10k");
  std::vector<Array> moments = pixelMoments(training.images);

  Graph g;
  Value mean = g.constant("mean", moments[0]), variance = g.constant("variance", moments[1]);
  // The corners hardly vary, so their deviation needs a floor.
  Value scores = network(g, (pixelsOf(g) - mean) / g.math().sqrt(variance + 100));
  Value labels = g.castTo(g.placeholder("labels", DType::UInt8, {dynamic}), DType::Int64);
  Value oneHot = g.oneHot(labels, classes);
  Value loss = g.loss().hingeLoss(oneHot, scores);
  Value accuracy = g.mean(g.castTo(g.eq(g.argmax(scores, {1}), labels), DType::Float32));

  constexpr int64_t epochs = 8, batchSize = 128;
  int64_t steps = epochs * training.labels.size() / batchSize;
  auto start = std::chrono::steady_clock::now();
  Trainer trainer = g.trainer(loss, Updater::nesterovs(Schedule::cosine(0.1, steps)));
  trainer.fit({training.images, training.labels}, {.epochs = epochs, .batchSize = batchSize});
  std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  double correct = g.compile({accuracy})(test.images, test.labels)[0].item();
  std::cout.precision(3);
  std::cout << "test accuracy " << 100 * correct << "% after " << elapsed.count()
            << " s of compiling and training\n";
}

} // namespace

int main(int argc, char **argv) {
  try {
    run(argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist");
  } catch (const std::exception &error) {
    std::cerr << "fashion_mnist: " << error.what() << "\n";
    return 1;
  }
}
