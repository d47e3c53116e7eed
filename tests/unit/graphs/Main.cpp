// Checks random graphs, or recipes from files, and shrinks what fails. See docs/testing.md.
//
// Compiled code only ever runs in a child process, so that a crash, a hang or a GPU's fault is one
// more failure that can be shrunk. A child checks graphs until one fails.

#include "Generator.h"
#include "Judge.h"
#include "Shrink.h"

#include <CLI/CLI.hpp>

#include <csignal>
#include <cstring>
#include <fstream>
#include <iostream>

#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace sdfuse;
using namespace sdfuse::test;

namespace {

/// Of processor time, so that a busy machine does not matter.
constexpr int secondsForAGraph = 300;
constexpr uint64_t graphsPerReport = 500;

enum Outcome : uint8_t { Passed = 0, WrongResult = 10, Refused };

/// The same in the parent and its children.
template <typename T>
std::span<T> sharedArray(size_t count) {
  void *memory =
      mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::bad_alloc();
  std::uninitialized_value_construct_n(static_cast<T *>(memory), count);
  return {static_cast<T *>(memory), count};
}

/// Runs `work` in a child, and returns the status that `waitpid` gives: 0 if it passed.
int isolated(const std::function<Outcome()> &work) {
  std::cout.flush();
  pid_t child = fork();
  if (child == 0) {
    // An exception must not take the child on into its parent's code.
    Outcome outcome = [&]() noexcept { return work(); }();
    std::cout.flush();
    _exit(outcome);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0)
    throw std::system_error(errno, std::generic_category(), "cannot run a child process");
  return status;
}

struct TargetReport {
  int64_t passed = 0;
  Tally tally;
};

/// Stops at the first target that fails, and says why on `log`.
Outcome check(const Recipe &recipe, std::span<const std::string> targets,
              std::span<TargetReport> reports, std::ostream &log) {
  itimerval limit{.it_value = {.tv_sec = secondsForAGraph}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  try {
    BuiltGraph graph(recipe);
    Judge judge(recipe);
    for (size_t i = 0; i < targets.size(); ++i) {
      std::vector<Array> results =
          graph.run(recipe.results, {.target = targets[i], .fuse = recipe.fuse});
      if (std::optional<std::string> objection = judge.objection(results, reports[i].tally)) {
        log << "# " << *objection << '\n';
        return WrongResult;
      }
      ++reports[i].passed;
    }
  } catch (const Error &error) {
    log << "# " << error.what() << '\n';
    return Refused;
  }
  return Passed;
}

int checkAlone(const Recipe &recipe, const std::string &target, bool isQuiet = true) {
  return isolated([&] {
    TargetReport report;
    std::ostringstream unread;
    if (isQuiet)
      close(STDERR_FILENO);
    return check(recipe, {&target, 1}, {&report, 1}, isQuiet ? unread : std::cout);
  });
}

/// Prints a recipe that fails as `recipe` does, for the first target on which it fails.
void explain(Recipe recipe, const std::string &title, const Names &targets, bool shrinks) {
  for (const std::string &target : targets) {
    int status = checkAlone(recipe, target);
    if (status == 0)
      continue;
    std::cout << "# " << title << " fails on " << target << ", with " << recipe.steps.size()
              << " steps\n";
    if (shrinks)
      recipe = shrink(recipe,
                      [&](const Recipe &smaller) { return checkAlone(smaller, target) == status; });
    if (WIFSIGNALED(status))
      std::cout << "# " << strsignal(WTERMSIG(status)) << '\n';
    checkAlone(recipe, target, /*isQuiet=*/false);
    std::cout << toString(recipe) << '\n';
    return;
  }
  std::cout << "# " << title << " failed after the graphs before it, but passes alone\n\n";
}

std::string share(int64_t part, int64_t whole) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(1)
       << 100.0 * static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1))
       << "% of " << whole;
  return text.str();
}

void print(const std::string &target, const TargetReport &report, uint64_t count) {
  const Tally &tally = report.tally;
  std::cout << "# " << target << ": " << report.passed << " of " << count
            << " graphs passed. Compared tightly: " << share(tally.tightResults, tally.results)
            << " results, " << share(tally.tightGradients, tally.gradients) << " gradients, "
            << share(tally.tightElements, tally.elements)
            << " elements. Compared exactly: " << share(tally.exactElements, tally.elements)
            << " elements.\n";
}

struct Options {
  Names targets = {"cpu"};
  std::vector<std::string> files;
  uint64_t first = 0, count = 100, failures = 1;
  bool shrinks = true, prints = false;
};

int run(const Options &options) {
  const std::vector<std::string> &files = options.files;
  uint64_t count = files.empty() ? options.count : files.size();
  auto recipeAt = [&](uint64_t index) {
    if (files.empty())
      return drawRecipe(options.first + index);
    std::ifstream file(files[index]);
    return readRecipe(file);
  };
  auto titleAt = [&](uint64_t index) {
    return files.empty() ? "seed " + std::to_string(options.first + index) : files[index];
  };
  if (options.prints) {
    for (uint64_t index = 0; index < count; ++index)
      std::cout << "# " << titleAt(index) << '\n' << toString(recipeAt(index)) << '\n';
    return EXIT_SUCCESS;
  }

  std::span reports = sharedArray<TargetReport>(options.targets.size());
  uint64_t &next = sharedArray<uint64_t>(1)[0];
  auto printReports = [&] {
    for (size_t i = 0; i < reports.size(); ++i)
      print(options.targets[i], reports[i], next);
    std::cout.flush();
  };
  auto checkTheRest = [&] {
    for (std::ostringstream unread; next < count; ++next) {
      if (next > 0 && next % graphsPerReport == 0)
        printReports();
      if (Outcome outcome = check(recipeAt(next), options.targets, reports, unread))
        return outcome;
    }
    return Passed;
  };
  uint64_t failures = 0;
  for (; failures < options.failures && isolated(checkTheRest) != 0; ++failures, ++next) {
    // Drawing a recipe has sdfuse infer types, which may crash too.
    if (isolated([&] { return recipeAt(next), Passed; }) == 0)
      explain(recipeAt(next), titleAt(next), options.targets, options.shrinks);
    else
      std::cout << "# " << titleAt(next) << " fails before it is compiled\n\n";
  }
  printReports();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

} // namespace

int main(int argc, char **argv) try {
  Options options;
  CLI::App app("Compares random graphs with their float64 references, and shrinks what fails.");
  app.option_defaults()->always_capture_default();
  app.add_option("files", options.files, "Recipes to check in place of random graphs")
      ->check(CLI::ExistingFile);
  app.add_option("--targets", options.targets, "With commas between them")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--first", options.first, "The first seed");
  app.add_option("--count", options.count, "The number of seeds");
  app.add_option("--failures", options.failures, "Stops after this many")
      ->check(CLI::PositiveNumber);
  app.add_flag("!--no-shrink", options.shrinks, "Prints a graph that fails as it is");
  app.add_flag("--print", options.prints, "Only prints the graphs");
  CLI11_PARSE(app, argc, argv);
  setenv("SDFUSE_NO_CACHE", "1", /*replace=*/1);
  return run(options);
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return EXIT_FAILURE;
}
