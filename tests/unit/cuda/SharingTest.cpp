// Arrays that come from other libraries and go to them, which the tests play with the driver.

#include "Support.h"

#include "jit/cuda/Dlpack.h"

#include "sdfuse/c_api.h"

namespace sdfuse::test {
namespace {

dlpack::Tensor &fieldsOf(sdfuse_tensor *tensor) {
  return *reinterpret_cast<dlpack::Tensor *>(tensor);
}

void drop(sdfuse_tensor *tensor) { fieldsOf(tensor).deleter(&fieldsOf(tensor)); }

DeviceArray negated(const DeviceArray &x) {
  DeviceResults results;
  execOp("neg", std::array{x.view()}, {}, results);
  return results.arrays[0];
}

TEST(Dlpack, DescribesAnArrayWithoutCopyingIt) {
  DeviceArray array =
      DeviceArray::copyOf(Array::fromDoubles(DType::BFloat16, {2, 3}, {1, 2, 3, 4, 5, 6}));
  sdfuse_tensor *tensor = array.toDlpack();
  const dlpack::Tensor &fields = fieldsOf(tensor);
  EXPECT_EQ(std::tuple(fields.major, fields.deviceType, fields.device, fields.flags),
            std::tuple(1, 2, 0, 0));
  EXPECT_EQ(std::tuple(static_cast<int>(fields.code), fields.bits, fields.lanes),
            std::tuple(4, 16, 1));
  EXPECT_THAT(ShapeRef(fields.strides, fields.rank), ElementsAre(3, 1));
  DeviceArray same = DeviceArray::fromDlpack(tensor);
  EXPECT_EQ(same.view().data, array.view().data);
  EXPECT_THAT(Array(same), holds({1, 2, 3, 4, 5, 6}));
}

TEST(Dlpack, KeepsATensorUntilTheWorkOnItHasRun) {
  Driver driver;
  static bool isDeleted;
  isDeleted = false;
  Address memory = 0;
  Array values = counting({8});
  succeed(driver.cuMemAlloc_v2(&memory, values.bytes()));
  succeed(driver.cuMemcpyHtoD_v2(memory, values.data(), values.bytes()));
  int64_t extent = 4;
  dlpack::Tensor tensor{.major = 1,
                        .deleter =
                            [](dlpack::Tensor *self) {
                              isDeleted = true;
                              succeed(Driver().cuMemFree_v2(reinterpret_cast<Address>(self->data)));
                            },
                        .flags = dlpack::readOnlyFlag,
                        .data = reinterpret_cast<void *>(memory),
                        .deviceType = dlpack::cudaDevice,
                        .rank = 1,
                        .code = dlpack::Code::Float,
                        .bits = 32,
                        .lanes = 1,
                        .shape = &extent,
                        .byteOffset = 16};
  std::optional given = DeviceArray::fromDlpack(reinterpret_cast<sdfuse_tensor *>(&tensor));
  EXPECT_EQ(ERROR_OF(given->mutableView()), "the array is read-only");
  DeviceArray result = negated(*given);
  given.reset();
  synchronize();
  EXPECT_TRUE(isDeleted);
  EXPECT_THAT(Array(result), holds({-4, -5, -6, -7}));
}

TEST(Dlpack, OrdersAResultBeforeTheConsumerAndItsReuseAfter) {
  Driver driver;
  Stream stream = driver.newStream();
  releaseDeviceMemory();
  DeviceArray input = DeviceArray::copyOf(counting({5})),
              other = DeviceArray::copyOf(random({5}, 0));
  for (bool isReused : {false, true}) {
    DeviceArray seen = DeviceArray::copyOf(counting({5}));
    sdfuse_tensor *result = negated(input).toDlpack(stream);
    succeed(driver.cuMemcpyDtoDAsync_v2(addressOf(seen), addressOf({fieldsOf(result).data}), 20,
                                        stream));
    drop(result);
    if (isReused)
      EXPECT_NE(Array(negated(other)).toDoubles()[1], -1);
    succeed(driver.cuStreamSynchronize(stream));
    EXPECT_THAT(Array(seen), holds({0, -1, -2, -3, -4}));
    releaseDeviceMemory();
  }
}

TEST(Dlpack, RefusesWhatItCannotUse) {
  DeviceArray array = DeviceArray::copyOf(counting({2, 2}));
  auto errorAfter = [&](auto change) {
    sdfuse_tensor *tensor = array.toDlpack();
    change(fieldsOf(tensor));
    return ERROR_OF(DeviceArray::fromDlpack(tensor));
  };
  Shape transposed{1, 2};
  EXPECT_EQ(errorAfter([](auto &t) { t.major = 2; }), "DLPack's version 2 is not supported");
  EXPECT_EQ(errorAfter([](auto &t) { t.deviceType = 1; }),
            "the DLPack tensor is not on a CUDA device");
  EXPECT_EQ(errorAfter([](auto &t) { t.rank = -1; }),
            "the DLPack tensor has no valid shape of rank -1");
  EXPECT_EQ(errorAfter([](auto &t) { t.bits = 8; }),
            "DLPack's dtype of code 2 and 8 bits is not supported");
  EXPECT_THAT(errorAfter([](auto &t) { t.device = 999; }),
              HasSubstr("there is no device cuda:999"));
  EXPECT_THAT(errorAfter([&](auto &t) { t.strides = transposed.data(); }),
              HasSubstr("must be contiguous"));
}

std::vector<double> takeValues(sdfuse_tensor *tensor) {
  sdfuse_arrays *copy = nullptr;
  sdfuse_view view{};
  EXPECT_TRUE(sdfuse_to_host(tensor, &copy) && sdfuse_arrays_at(copy, 0, &view))
      << sdfuse_last_error();
  Array values(ArrayView{view.data, DType{view.dtype}, {view.shape, view.rank}});
  sdfuse_arrays_free(copy);
  drop(tensor);
  return values.toDoubles();
}

TEST(Dlpack, GoesThroughTheCApi) {
  float values[] = {1, 2};
  int64_t extent = 2;
  sdfuse_view view{values, SDFUSE_FLOAT32, 1, &extent, nullptr};
  sdfuse_tensor *x = nullptr, *results[2] = {};
  sdfuse_graph *graph = nullptr;
  sdfuse_value operands[2] = {}, product = 0;
  ASSERT_TRUE(sdfuse_to_device(&view, 0, nullptr, &x) && sdfuse_graph_create(&graph) &&
              sdfuse_graph_placeholder(graph, "x", SDFUSE_FLOAT32, &extent, 1, &operands[0]) &&
              sdfuse_graph_var(graph, "w", &view, &operands[1]) &&
              sdfuse_graph_op(graph, "multiply", operands, 2, nullptr, &product, nullptr))
      << sdfuse_last_error();

  sdfuse_training_options options{.updater = "sgd_updater", .learning_rate = 2, .target = "cuda"};
  sdfuse_trainer *trainer = nullptr;
  ASSERT_TRUE(sdfuse_graph_trainer(graph, product, &options, &trainer) &&
              sdfuse_trainer_step_dlpack(trainer, &x, 1, nullptr, results))
      << sdfuse_last_error();
  EXPECT_THAT(takeValues(results[0]), ElementsAre(1, 4));

  sdfuse_compile_request request{&product, 1, operands, 1, "cuda"};
  sdfuse_function *function = nullptr;
  ASSERT_TRUE(sdfuse_graph_compile(graph, &request, &function) &&
              sdfuse_function_call_dlpack(function, &x, 1, nullptr, results))
      << sdfuse_last_error();
  EXPECT_THAT(takeValues(results[0]), ElementsAre(-1, -4));
  EXPECT_THAT(takeValues(results[1]), ElementsAre(-1, -2));

  EXPECT_FALSE(sdfuse_exec_op_dlpack("neg", &x, 1, nullptr, nullptr, results, 2));
  EXPECT_STREQ(sdfuse_last_error(), "there are 1 results, not 2");
  ASSERT_TRUE(sdfuse_exec_op_dlpack("neg", &x, 1, nullptr, nullptr, results, 1) &&
              sdfuse_synchronize(0));
  EXPECT_THAT(takeValues(results[0]), ElementsAre(-1, -2));
  drop(x);
  sdfuse_function_free(function);
  sdfuse_trainer_free(trainer);
  sdfuse_graph_free(graph);
}

} // namespace
} // namespace sdfuse::test
