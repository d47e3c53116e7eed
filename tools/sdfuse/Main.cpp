// The command line of `sdfuse`.

#include "tools/sdfuse/Commands.h"
#include "tools/sdfuse/Messages.h"

#include <CLI/CLI.hpp>

#include <csignal>

using namespace sdfuse;
using namespace sdfuse::command;

namespace {

constexpr const char *inputsHelp =
    R"(An input is NAME=FILE or FILE, and the file - is standard input.
  A .npy file without a name is the next input, and a .npz file has arrays by name.
  A CSV file has an example in each row. Without a name, its columns go to the inputs in order.
)";

const CLI::Range positive(int64_t{1}, maxElements, "POSITIVE");

/// One value for each use of the flag, so that it swallows no file after it.
void addList(CLI::App &command, const char *name, std::vector<std::string> &list, const char *type,
             const char *help) {
  command.add_option(name, list, help)->type_name(type)->allow_extra_args(false);
}

void addOffSwitch(CLI::App &command, const char *name, bool &setting, const char *help) {
  command.add_flag_callback(name, [&setting] { setting = false; }, help);
}

class CommandLine {
public:
  CommandLine() {
    app.set_version_flag("--version", "sdfuse " SDFUSE_VERSION);
    app.require_subcommand(1);
    app.footer(R"(Examples:
  sdfuse inspect model.fb
  sdfuse run model.fb images.npy --output out --to out.npy
  sdfuse train model.fb data.csv --label-column 1 --epochs 10 --to trained.fb
  sdfuse compile model.onnx --to libmodel.so

`sdfuse SUBCOMMAND --help` has the options of each.)");
    addInspect();
    addRun();
    addTrain();
    addBench();
    addExplain();
    addLower();
    addCompile();
  }

  int execute(int argc, char **argv) {
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
      return app.exit(error) == 0 ? 0 : 2;
    }
    action(load(request.model), request);
    return 0;
  }

private:
  using Action = void(const Graph &, const Request &);

  CLI::App &add(const char *name, Action *chosen, const char *help, const std::string &footer) {
    CLI::App &command = *app.add_subcommand(name, help);
    command.callback([this, chosen] { action = chosen; })->footer(footer);
    command.add_option("model", request.model, "A SameDiff, ONNX or MLIR file")->required();
    return command;
  }

  /// Adds a subcommand that compiles, and takes input files.
  CLI::App &addWithInputs(const char *name, Action *chosen, const char *help,
                          const std::string &examples) {
    CLI::App &command = add(name, chosen, help, inputsHelp + ("\nExamples:\n" + examples));
    InputRequest &inputs = request.inputs;
    command.add_option("inputs", inputs.files, "The input files")->type_name("[NAME=]FILE");
    command
        .add_option("--target", request.compile.target,
                    "cpu, an instruction set such as cpu:x86-64-v3, cuda or cuda:N")
        ->capture_default_str();
    command.add_option("--threads", request.compile.threads, "The most threads; 0 for all");
    command.add_flag("--tf32", request.compile.tf32, "Let a GPU use TensorFloat-32");
    addOffSwitch(command, "--no-fuse", request.compile.fuse, "Give each primitive its own kernel");

    CLI::App &csv = *command.add_option_group("CSV");
    addList(csv, "--columns", inputs.columns, "NAME=LIST",
            "An input's columns, by number from 1 or by header: in=2-4,age");
    csv.add_option("--label-column", inputs.labelColumn,
                   "The column of the labels. A class number becomes one-hot");
    csv.add_option("--delimiter", inputs.csv.delimiter, "One character, or 'tab'; detected");
    csv.add_option("--decimal", inputs.csv.decimal, "The decimal mark; detected")
        ->check(CLI::IsMember({".", ","}));
    csv.add_option("--skip-rows", inputs.csv.skipRows, "Lines to ignore at the top")
        ->check(CLI::Range(int64_t{0}, maxElements, "COUNT"));
    return command;
  }

  /// Adds a subcommand that works on a function.
  CLI::App &addWithOutputs(const char *name, Action *chosen, const char *help,
                           const std::string &examples) {
    CLI::App &command = addWithInputs(name, chosen, help, examples);
    addList(command, "-o,--output", request.outputs, "NAME",
            "A value to compute; by default the model's outputs");
    addList(command, "-g,--gradient", request.gradients, "NAME",
            "Also the first output's gradient with respect to this; by default the loss's");
    return command;
  }

  void addInspect() {
    add("inspect", inspect, "List inputs, outputs, variables and ops, and what cannot run",
        "Examples:\n  sdfuse inspect model.fb\n  sdfuse inspect model.onnx --json")
        .add_flag("--json", request.asJson, "Write JSON, with every op");
  }

  void addRun() {
    addWithOutputs("run", run, "Compute outputs or gradients",
                   "  sdfuse run model.fb data.csv --output out\n"
                   "  sdfuse run model.fb in=x.npy label=y.npy --gradient w0 --to results.npz")
        .add_option("--to", request.destination,
                    "A .npy, .npz or .csv file; by default CSV on standard output");
  }

  void addTrain() {
    CLI::App &command = addWithInputs(
        "train", train, "Train with the model's configuration or with flags, and save",
        "  sdfuse train model.fb data.csv --label-column 1 --epochs 10 --to trained.fb\n"
        "  sdfuse train graph.mlir data.npz --loss loss --updater adam --to trained.mlir");
    TrainRequest &training = request.train;
    command.add_option("--to", request.destination, "The .fb or .mlir file to save")->required();
    command.add_option("--epochs", training.epochs, "By default 1, or all that --steps needs")
        ->check(positive);
    command.add_option("--steps", training.steps, "Stop after this many")->check(positive);
    command.add_option("--batch-size", training.fit.batchSize, "Rows in each step")
        ->check(positive)
        ->capture_default_str();
    addOffSwitch(command, "--no-shuffle", training.fit.shuffle, "Take the rows in order");
    command.add_option("--seed", training.fit.seed, "For the shuffling");
    addOffSwitch(command, "--quiet", training.fit.showProgress, "Show no progress");

    CLI::App &setup = *command.add_option_group("Configuration", "Each overrides the model's own");
    setup.add_option("--loss", training.loss, "The value whose sum is minimized");
    setup.add_option("--updater", training.updater,
                     "sgd, nesterovs, adagrad, rmsprop, adadelta, adam, amsgrad, nadam or adamax");
    setup.add_option("--learning-rate", training.learningRate, "A constant rate");
    setup
        .add_option("--hyperparameters", training.hyperparameters,
                    "The updater's others, such as 0.9,0.999,1e-8")
        ->delimiter(',')
        ->allow_extra_args(false);
    for (const TrainingFlag &flag : trainingFlags)
      setup.add_option("--" + std::string(flag.name), training.options[flag.name], flag.help);
    addList(setup, "--variable", training.variables, "NAME", "Train only these");
    addList(setup, "--make-trainable", training.constants, "NAME", "Train this constant too");
    setup.add_flag("--restart", training.restart, "Drop the saved updater state");
  }

  void addBench() {
    CLI::App &command =
        addWithOutputs("bench", bench, "Time the compile and the call, fused beside unfused",
                       "  sdfuse bench model.fb --output out --batch-size 128\n"
                       "  sdfuse bench model.onnx inputs.npz --json");
    command.add_option("--batch-size", request.batchSize, "Each -1 of an input that has no file")
        ->check(positive)
        ->capture_default_str();
    command.add_option("--seconds", request.seconds, "How long to call each for")
        ->check(CLI::Range(0.0, 3600.0))
        ->capture_default_str();
    command.add_flag("--json", request.asJson, "Write JSON");
  }

  void addExplain() {
    addWithOutputs("explain", explain, "Show the kernels and the reasons; time them on any inputs",
                   "  sdfuse explain model.fb images.npy --output out\n"
                   "  sdfuse explain model.fb --output loss --graphviz | dot -Tsvg > kernels.svg")
        .add_flag("--graphviz", request.asGraphviz, "Write Graphviz's DOT language");
  }

  void addLower() {
    addWithOutputs("lower", lower, "Print a stage of the compiler",
                   "  sdfuse lower model.fb --output out --stage vector\n"
                   "  sdfuse lower model.onnx --target cuda --stage ptx")
        .add_option("--stage", request.stage, "For the CPU: " + joined(stageNames()))
        ->capture_default_str();
  }

  void addCompile() {
    CLI::App &command = addWithOutputs(
        "compile", compile, "Write a shared library and a C header that run without LLVM",
        "  sdfuse compile model.fb --output out --to libmodel.so\n  cc main.c -L. -lmodel");
    command.add_option("--to", request.destination, "The library; libmodel.so gets model.h")
        ->required();
    command.add_option("--prefix", request.prefix, "Starts each C function's name");
  }

  CLI::App app{"Runs, trains and compiles SameDiff, ONNX and MLIR models.", "sdfuse"};
  Request request;
  Action *action = nullptr;
};

} // namespace

int main(int argc, char **argv) {
  // A limit on the size of files is then an error like a full disk, with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    int status = CommandLine().execute(argc, argv);
    if (!std::cout.flush())
      fail("cannot write to standard output");
    return status;
  } catch (const std::bad_alloc &) {
    std::cerr << "sdfuse: out of memory\n";
  } catch (const std::exception &error) {
    std::cerr << "sdfuse: " << printable(error.what()) << '\n';
  }
  return 1;
}
