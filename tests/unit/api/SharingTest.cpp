#include "Support.h"

namespace sdfuse::test {
namespace {

class SharingTest : public testing::Test {
protected:
  Array memory = floats({2}, {1, 2});
  Array velocity = floats({1, 2}, {10, 20});
  Graph g;
  Value w = g.var("w", floats({2}, {0, 0}));
  Value loss = g.sum(w * w) / 2;
};

TEST_F(SharingTest, AFunctionSeesWhatTheOwnerWrites) {
  g.share(w, memory.mutableView());
  Function f = g.compile({loss});
  EXPECT_EQ(f()[0].item(), 2.5);
  memory.elements<float>()[0] = 4;
  EXPECT_EQ(f()[0].item(), 10);
}

TEST_F(SharingTest, RefusesAVariableThatAFunctionMayHavePacked) {
  Function f = g.compile({loss});
  EXPECT_THAT(ERROR_OF(g.share(w, memory.mutableView())), HasSubstr("must share memory before"));
  EXPECT_EQ(f()[0].item(), 0);
}

TEST_F(SharingTest, AStepUpdatesTheOwnersArrays) {
  Trainer trainer = g.trainer(loss, Updater::nesterovs(1, 0.5));
  g.share(w, memory.mutableView());
  g.shareUpdaterState(w, "V", velocity.mutableView());
  g.setProgress(7, 3);
  trainer.step({});
  EXPECT_THAT(velocity, holds({4, 8}));
  EXPECT_THAT(memory, holds({2, 4}));
  EXPECT_EQ(trainer.iteration(), 8);
  EXPECT_EQ(trainer.epoch(), 3);
}

TEST_F(SharingTest, RefusesMemoryThatDoesNotFit) {
  EXPECT_THAT(ERROR_OF(g.share(w, velocity.mutableView())),
              HasSubstr("'w' is float32 [2], but its memory is float32 [1, 2]"));
  Shape repeated{0};
  EXPECT_THAT(ERROR_OF(g.share(w, {memory.data(), memory.dtype(), memory.shape(), repeated})),
              HasSubstr("must be dense"));
  EXPECT_THAT(ERROR_OF(g.share(loss, memory.mutableView())), HasSubstr("is no variable"));
  EXPECT_THAT(ERROR_OF(g.shareUpdaterState(w, "V", velocity.mutableView())),
              HasSubstr("no training configuration"));
  g.trainer(loss, Updater::sgd());
  EXPECT_THAT(ERROR_OF(g.shareUpdaterState(w, "V", velocity.mutableView())),
              HasSubstr("sgd_updater has no state 'V'"));
}

} // namespace
} // namespace sdfuse::test
