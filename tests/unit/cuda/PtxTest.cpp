// The emulator against the PTX ISA. On a GPU, the same values are checked against the device.

#include "Support.h"

namespace sdfuse::test {
namespace {

struct Geometry {
  unsigned blocks = 1, threads = 32, sharedBytes = 1024;
};

/// Runs `body` with %t the thread, %in and %shared two addresses, and %own its word of %shared.
/// Returns what each thread of the last block has left in %r.
std::vector<uint32_t> run(const std::string &body, Geometry geometry = {},
                          const Array &input = counting({64})) {
  std::string ptx = R"(.version 7.0
.target sm_80
.address_size 64
.extern .shared .align 16 .b8 memory[];
.visible .entry test(.param .u64 input, .param .u64 output) {
  .reg .b64 %in, %out, %d<4>;
  .reg .b32 %t, %r, %shared, %own, %a<8>, %c<4>;
  .reg .b16 %h<2>;
  .reg .pred %p;
  ld.param.u64 %in, [input];
  ld.param.u64 %out, [output];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %out, %t, 4, %out;
  mov.u32 %shared, memory;
  mad.lo.u32 %own, %t, 4, %shared;
  mov.u32 %r, 0;
)" + body + "\n  st.global.b32 [%out], %r;\n  ret;\n}\n";
  Driver driver;
  Module module = nullptr;
  Kernel kernel = nullptr;
  succeed(driver.cuModuleLoadDataEx(&module, ptx.c_str(), 0, nullptr, nullptr));
  succeed(driver.cuModuleGetFunction(&kernel, module, "test"));
  DeviceArray in = DeviceArray::copyOf(input);
  DeviceArray out = DeviceArray::uninitialized(DType::Int32, Shape{geometry.threads});
  std::array addresses{addressOf(in), addressOf(out)};
  std::array<void *, 2> parameters{&addresses[0], &addresses[1]};
  succeed(driver.cuLaunchKernel(kernel, geometry.blocks, 1, 1, geometry.threads, 1, 1,
                                geometry.sharedBytes, nullptr, parameters.data(), nullptr));
  Array words(out);
  succeed(driver.cuModuleUnload(module));
  return {words.elements<int32_t>().begin(), words.elements<int32_t>().end()};
}

class Ptx : public testing::Test {
protected:
  void SetUp() override {
    int major = 0;
    succeed(Driver().cuDeviceGetAttribute(&major, DeviceAttribute::Major, 0));
    if (major < 8)
      GTEST_SKIP() << "these instructions need sm_80";
  }

  static void expectEach(const std::string &body, const std::function<uint32_t(uint32_t)> &wanted,
                         Geometry geometry = {}) {
    std::vector<uint32_t> words = run(body, geometry);
    for (uint32_t thread = 0; thread < words.size(); ++thread)
      ASSERT_EQ(words[thread], wanted(thread)) << "thread " << thread << " of " << body;
  }

  static void expectValues(std::initializer_list<std::pair<std::string, uint32_t>> table) {
    for (const auto &[body, value] : table)
      expectEach(body, [&](uint32_t) { return value; });
  }
};

TEST_F(Ptx, Integers) {
  expectValues({{"mul.hi.s32 %r, -3, 0x40000000;", -1},
                {"mul.hi.u32 %r, -3, 0x40000000;", 0x3fffffff},
                {"mul.hi.u64 %d0, -1, 0x500000000; cvt.u32.u64 %r, %d0;", -1},
                {"mul.wide.s32 %d0, -2, 0x7fffffff; mov.b64 {%a0, %r}, %d0;", -1},
                {"div.s32 %r, -7, 2;", -3},
                {"rem.s32 %r, -7, 2;", -1},
                {"min.u32 %r, -1, 5;", 5},
                {"min.s32 %r, -1, 5;", -1},
                {"shr.s32 %r, -8, 40;", -1},
                {"shr.u32 %r, -8, 28;", 15},
                {"shl.b32 %r, 1, 32;", 0},
                {"shf.l.wrap.b32 %r, 0xab000000, 0x12, 40;", 0x12ab},
                {"shf.r.clamp.b32 %r, 0xab, 0x12, 40;", 0x12},
                {"bfe.s32 %r, 0xf00, 8, 4;", -1},
                {"bfe.u32 %r, 0xf0000000, 30, 8;", 3},
                {"bfi.b32 %r, 0xfa, 0x1111, 4, 4;", 0x11a1},
                {"prmt.b32 %r, 0x83828180, 0x07060504, 0x4c83;", 0x0400ff83},
                {"brev.b32 %r, 6;", 0x60000000},
                {"clz.b32 %r, 0;", 32},
                {"popc.b64 %r, -1;", 64},
                {"mov.b32 %a0, 0x1f0; cvt.s32.s8 %r, %a0;", -16},
                {"setp.lt.u32 %p, -1, 0; selp.b32 %r, 1, 2, %p;", 2}});
}

TEST_F(Ptx, Floats) {
  std::string widen = " cvt.u32.u16 %r, %h0;";
  expectValues({{"fma.rn.f32 %r, 0f3f800001, 0f3f800001, 0fbf800002;", 0x28800000},
                {"min.f32 %r, 0f7fc00000, 0f40000000;", 0x40000000},
                {"max.NaN.f32 %r, 0f7fc00000, 0f40000000;", 0x7fffffff},
                {"min.f32 %r, 0f00000000, 0f80000000;", 0x80000000},
                {"copysign.f32 %r, 0f80000000, 0f40000000;", 0xc0000000},
                {"setp.ne.f32 %p, 0f7fc00000, 0f00000000; selp.b32 %r, 1, 2, %p;", 2},
                {"setp.geu.f32 %p, 0f7fc00000, 0f00000000; selp.b32 %r, 1, 2, %p;", 1},
                {"cvt.rni.f32.f32 %r, 0f40200000;", 0x40000000},
                {"cvt.rmi.s32.f32 %r, 0fbf000000;", -1},
                {"cvt.rzi.s32.f32 %r, 0f7f000000;", INT32_MAX},
                {"cvt.rzi.u32.f32 %r, 0fc0000000;", 0},
                {"cvt.rzi.s32.f32 %r, 0f7fc00000;", 0},
                {"cvt.rzi.s32.f64 %r, 0d7ff8000000000000;", 0x80000000},
                {"cvt.rn.f32.s64 %r, 0x1000001000000001;", 0x5d800001},
                {"cvt.rz.f32.f64 %r, 0d7fe0000000000000;", 0x7f7fffff},
                {"cvt.rna.tf32.f32 %r, 0f3f801000;", 0x3f802000},
                // Ties go to the even neighbour, among the subnormals too, and 65520 overflows.
                {"cvt.rn.f16.f32 %h0, 0f3f801000;" + widen, 0x3c00},
                {"cvt.rn.f16.f32 %h0, 0f3f803000;" + widen, 0x3c02},
                {"cvt.rn.f16.f32 %h0, 0f33c00000;" + widen, 2},
                {"cvt.rn.f16.f32 %h0, 0f477ff000;" + widen, 0x7c00},
                {"mov.b16 %h0, 0x8001; cvt.f32.f16 %r, %h0;", 0xb3800000},
                {"cvt.rn.bf16x2.f32 %r, 0f3f818000, 0fc0000000;", 0x3f82c000},
                {"mov.b32 %a0, 0x3c004000; add.rn.f16x2 %r, %a0, %a0;", 0x40004400}});
}

TEST_F(Ptx, ShufflesAndVotes) {
  expectEach("shfl.sync.bfly.b32 %r, %t, 5, 31, -1;", [](uint32_t t) { return t ^ 5; });
  expectEach("shfl.sync.idx.b32 %r, %t, 2, 0x181f, -1;", [](uint32_t t) { return t / 8 * 8 + 2; });
  expectEach("shfl.sync.up.b32 %r, %t, 3, 0x1800, -1;",
             [](uint32_t t) { return t % 8 < 3 ? t : t - 3; });
  expectEach("shfl.sync.down.b32 %a0|%p, %t, 3, 31, -1; selp.b32 %r, %a0, 99, %p;",
             [](uint32_t t) { return t < 29 ? t + 3 : 99; });
  expectValues(
      {{"setp.lt.u32 %p, %t, 4; vote.sync.ballot.b32 %r, !%p, -1;", ~15U},
       {"setp.lt.u32 %p, %t, 4; vote.sync.all.pred %p, %p, -1; selp.b32 %r, 1, 2, %p;", 2}});
}

TEST_F(Ptx, DivergedLanesMeetAgain) {
  // The loop comes after the shuffle in the text, so the lanes that skip it arrive first.
  expectEach(R"(setp.ne.u32 %p, %t, 0; @%p bra loop;
    done: shfl.sync.bfly.b32 %r, %r, 1, 31, -1; bra end;
    loop: add.u32 %r, %r, 1; setp.lt.u32 %p, %r, %t; @%p bra loop; bra done;
    end:)",
             [](uint32_t t) { return t ^ 1; });
}

const std::string storeOwn = "st.shared.b32 [%own], %t;";
/// That of the thread 33 away, which is in another warp.
const std::string loadFar =
    "xor.b32 %a0, %t, 33; mad.lo.u32 %a0, %a0, 4, %shared; ld.shared.b32 %r, [%a0];";
const std::string loadNear =
    "xor.b32 %a0, %t, 1; mad.lo.u32 %a0, %a0, 4, %shared; ld.shared.b32 %r, [%a0];";
const std::string copyOwn =
    "mad.wide.u32 %d0, %t, 4, %in; cp.async.ca.shared.global [%own], [%d0], 4, %a1;"
    "cp.async.commit_group;";

TEST_F(Ptx, Memory) {
  Geometry twoWarps{.blocks = 2, .threads = 64};
  expectEach(storeOwn + "bar.sync 0;" + loadFar, [](uint32_t t) { return t ^ 33; }, twoWarps);
  expectEach(storeOwn + "bar.warp.sync -1;" + loadNear, [](uint32_t t) { return t ^ 1; }, twoWarps);
  expectEach(
      "st.shared.b32 [%own], 0; bar.sync 0; atom.shared.add.u32 %a0, [%shared], %t; bar.sync 0;"
      "ld.shared.b32 %r, [%shared];",
      [](uint32_t) { return 63 * 32; }, twoWarps);
  expectEach(".local .align 4 .b8 own[8]; mov.u64 %d0, own; cvta.local.u64 %d0, %d0;"
             "st.b32 [%d0+4], %t; ld.local.b32 %r, [own+4];",
             std::identity());
  expectEach("and.b32 %a1, %t, 4;" + copyOwn + "cp.async.wait_group 0; ld.shared.b32 %r, [%own];",
             [](uint32_t t) { return t & 4 ? std::bit_cast<uint32_t>(static_cast<float>(t)) : 0; });
  expectValues(
      {{"ld.global.nc.v4.b32 {%a0, %a1, %r, %a2}, [%in+16];", std::bit_cast<uint32_t>(6.0F)},
       {"ld.global.s8 %r, [%in+6];", -128}});
}

TEST_F(Ptx, TensorCoresMultiplyWhatLdmatrixLoads) {
  // A is 16 by 16, and B, 16 by 8, follows it. Both are row-major.
  std::vector<double> values(384);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = static_cast<double>(index * index % 23) - 11;
  for (auto [name, dtype] : {std::pair("f16", DType::Float16), {"bf16", DType::BFloat16}}) {
    for (int part = 0; part < 4; ++part) {
      std::string body = R"(mad.wide.u32 %d0, %t, 4, %in; mov.u32 %a0, 0;
        copy: ld.global.b32 %a1, [%d0]; st.shared.b32 [%own], %a1; add.u64 %d0, %d0, 128;
        add.u32 %own, %own, 128; add.u32 %a0, %a0, 1; setp.lt.u32 %p, %a0, 6; @%p bra copy;
        bar.sync 0;
        and.b32 %a6, %t, 15; and.b32 %a7, %t, 16; mad.lo.u32 %a7, %a6, 32, %a7; add.u32 %a7, %a7, %shared;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%a0, %a1, %a2, %a3}, [%a7];
        mad.lo.u32 %a6, %a6, 16, %shared;
        ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%a4, %a5}, [%a6+512];
        mma.sync.aligned.m16n8k16.row.col.f32.)";
      body.append(name).append(".").append(name).append(
          ".f32 {%c0, %c1, %c2, %c3}, {%a0, %a1, %a2, %a3}, {%a4, %a5}, {%r, %r, %r, %r};"
          "cvt.rni.s32.f32 %r, %c" +
          std::to_string(part) + ";");
      std::vector<uint32_t> got = run(body, {}, Array::fromDoubles(dtype, {384}, values));
      for (int lane = 0; lane < 32; ++lane) {
        int row = lane / 4 + part / 2 * 8, column = lane % 4 * 2 + part % 2;
        double sum = 0;
        for (int k = 0; k < 16; ++k)
          sum += values[row * 16 + k] * values[256 + k * 8 + column];
        ASSERT_EQ(static_cast<int32_t>(got[lane]), sum) << name << " " << row << " " << column;
      }
    }
  }
}

void expectReport(const std::string &body, const std::string &report,
                  Geometry geometry = {.threads = 64}) {
  SCOPED_TRACE(body);
  expectEmulatedError({{"SDFUSE_EMULATOR_SM", "80"}}, [&] { run(body, geometry); }, report);
}

TEST(Emulator, ReportsRacesInEitherOrder) {
  std::string filled = storeOwn + "bar.sync 0;", rewrite = "st.shared.b32 [%own], 99;";
  expectReport(filled + loadFar + rewrite, "race: thread 33 wrote offset 132|race: thread 1 wrote");
  expectReport(filled + "ld.shared.b32 %r, [%shared+252];" + rewrite,
               "race: other threads read offset 252");
  expectReport(storeOwn + loadNear, "race: thread 1 wrote offset 4 of shared memory");
  expectReport(storeOwn + "shfl.sync.bfly.b32 %r, %t, 1, 31, -1;" + loadNear, "race");
  expectReport(filled + rewrite + "bar.warp.sync -1;" + loadFar, "race");
  expectReport("st.shared.b32 [%shared], %t;", "race: thread 0 wrote");
  expectReport("mov.u32 %r, %ctaid.x;", "race: another block wrote offset 0 of global",
               {.blocks = 2});
}

TEST(Emulator, ReportsWhatIsUndefined) {
  expectReport(loadNear, "uninitialized: no write to offset 4");
  expectReport("mov.u32 %a1, 4;" + copyOwn + "cp.async.wait_group 1; bar.sync 0;" + loadNear,
               "uninitialized");
  expectReport("ld.global.b32 %r, [%in+256];", "out of bounds: 4 bytes at offset 256 of 256 bytes");
  expectReport("ld.global.v2.b32 {%r, %a0}, [%in+4];", "misaligned");
  expectReport("st.global.b32 [%out], 1; ld.global.nc.b32 %r, [%out];", "stale");
  expectReport("setp.lt.u32 %p, %t, 4; @%p bar.sync 0; bar.sync 0;",
               "lanes wait for others that never arrive");
  expectReport("setp.lt.u32 %p, %t, 32; @%p bar.sync 0; @!%p bar.sync 0;",
               "warps wait at different barriers");
}

TEST(Emulator, RefusesWhatADriverWouldOrWhatItDoesNotKnow) {
  expectReport("", "that many threads", {.threads = 1056});
  expectReport("", "that much shared memory", {.sharedBytes = (48 << 10) + 1});
  expectReport("", "the grid is empty", {.blocks = 0});
  expectReport("sin.approx.f32 %r, %r;", "cannot run sin.approx.f32: an unknown instruction");
  expectReport("add.rn.ftz.f32 %r, %r, %r;", "an unknown suffix");
  expectReport("add.f32 %r, %r, %r;", "without .rn");
  expectReport("mov.u32 %r, %clock;", "did not expect '%clock'");
}

} // namespace
} // namespace sdfuse::test
