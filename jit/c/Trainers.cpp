// Making and running a trainer.

#include "jit/c/Boundary.h"
#include "jit/c/Handles.h"

using namespace sdfuse;
using namespace sdfuse::c;

static std::optional<Updater> toUpdater(const sdfuse_training_options &given) {
  if (!given.updater)
    return std::nullopt;
  Updater updater{given.updater, given.learning_rate,
                  vectorOf(given.hyperparameters, given.num_hyperparameters)};
  if (given.schedule)
    updater.learningRate = Schedule(
        [given](int64_t iteration) { return given.schedule(iteration, given.schedule_context); });
  return updater;
}

bool sdfuse_graph_trainer(sdfuse_graph *graph, sdfuse_value loss,
                          const sdfuse_training_options *options, sdfuse_trainer **trainer) {
  return attemptInto(trainer, [&] {
    sdfuse_training_options given = options ? *options : sdfuse_training_options{};
    return new sdfuse_trainer{
        nonNull(graph)->trainer(graph->at(loss), toUpdater(given),
                                {.variables = graph->at(given.variables, given.num_variables),
                                 .clipValue = given.clip_value,
                                 .clipNorm = given.clip_norm,
                                 .clipGlobalNorm = given.clip_global_norm,
                                 .l1 = given.l1,
                                 .l2 = given.l2,
                                 .weightDecay = given.weight_decay,
                                 .compile = {.target = given.target ? given.target : "cpu",
                                             .threads = given.threads,
                                             .tf32 = given.tf32}})};
  });
}

void sdfuse_trainer_free(sdfuse_trainer *trainer) { delete trainer; }

size_t sdfuse_trainer_num_inputs(const sdfuse_trainer *trainer) {
  return trainer ? trainer->inputs().size() : 0;
}

bool sdfuse_trainer_input(const sdfuse_trainer *trainer, size_t index, sdfuse_tensor_info *info) {
  return attemptInto(info, [&] { return lend(entryAt(nonNull(trainer)->inputs(), index)); });
}

int64_t sdfuse_trainer_iteration(const sdfuse_trainer *trainer) {
  return trainer ? trainer->iteration() : 0;
}

int64_t sdfuse_trainer_epoch(const sdfuse_trainer *trainer) {
  return trainer ? trainer->epoch() : 0;
}

bool sdfuse_trainer_finish_epoch(sdfuse_trainer *trainer) {
  return attempt([&] { nonNull(trainer)->finishEpoch(); });
}

bool sdfuse_trainer_step(sdfuse_trainer *trainer, const sdfuse_view *inputs, size_t numInputs,
                         sdfuse_arrays **loss) {
  return attemptInto(loss, [&] {
    return new sdfuse_arrays(nonNull(trainer)->step(inputViews(inputs, numInputs)));
  });
}
