// Changes that keep a file's framing whole, so that they reach the logic behind it.

#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t maxSize);

namespace sdfuse::fuzz {

/// A format offers every change that it can think of, and one of them is made.
class Edits {
public:
  explicit Edits(unsigned seed) : random(seed) {}

  size_t below(size_t count) { return random() % count; }
  const auto &anyOf(const auto &choices) { return choices[below(std::size(choices))]; }

  /// Near `old`, small, or at a limit of some type.
  int64_t integerFor(int64_t old);
  double realFor(double old);
  /// As libFuzzer would change them.
  std::string bytesFor(std::string old);
  /// With one number replaced, or one word by another that some input has had.
  std::string textFor(const std::string &old);

  void offer(std::function<void()> edit) { offered.push_back(std::move(edit)); }

  template <typename T>
  T numberFor(T old) {
    if constexpr (std::is_floating_point_v<T>)
      return static_cast<T>(realFor(old));
    else
      return static_cast<T>(integerFor(static_cast<int64_t>(old)));
  }

  /// Offers to change an entry or the length of `list`, which is a vector or a repeated field.
  template <typename List>
  void offerNumbers(List &list) {
    offer([this, &list] {
      using T = typename List::value_type;
      std::vector<T> numbers(list.begin(), list.end());
      if (numbers.empty() || below(6) == 0)
        numbers.resize(numbers.size() + 1 + (below(16) == 0 ? 40 : 0), numberFor(T{}));
      else if (below(6) == 0)
        numbers.resize(below(numbers.size()));
      else
        changeOneOf(numbers);
      list = List(numbers.begin(), numbers.end());
    });
  }

  /// Offers to change one element of an array of `T`.
  template <typename T>
  void offerElements(auto &bytes) {
    if (bytes.size() >= sizeof(T))
      offer([this, &bytes] {
        changeOneOf(std::span(reinterpret_cast<T *>(bytes.data()), bytes.size() / sizeof(T)));
      });
  }

  /// Offers to change the bytes of `text`, or to make it one of the `peers` of this or an earlier
  /// input.
  void offerText(std::string &text, std::vector<std::string> &peers);

  /// Makes one of the changes on offer, and forgets them all.
  void makeOne();

private:
  void changeOneOf(auto &&numbers) {
    size_t position = below(numbers.size());
    numbers[position] =
        numberFor<typename std::decay_t<decltype(numbers)>::value_type>(numbers[position]);
  }

  std::mt19937_64 random;
  std::vector<std::function<void()>> offered;
};

/// For `LLVMFuzzerCustomMutator`. Mostly applies `edit`, which returns false for a file that it
/// cannot take apart, and otherwise lets libFuzzer damage the framing too.
size_t mutate(uint8_t *data, size_t size, size_t maxSize, unsigned seed,
              bool (*edit)(std::string &file, Edits &edits));

} // namespace sdfuse::fuzz
