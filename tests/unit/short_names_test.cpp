#include "analyze/model/names/short_names.h"

#include <gmock/gmock.h>

#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "schema/demangle.h"

namespace gpuinject::analyze {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> shorten(const std::vector<std::string>& names) { return short_kernel_names(names); }

TEST(ShortNames, KeepTheOperationAndItsType) {
  const std::pair<const char*, const char*> cases[] = {
      {"void at::native::vectorized_elementwise_kernel<4, at::native::BUnaryFunctor<c10::Half, c10::Half, "
       "c10::Half, at::native::binary_internal::DivFunctor<float> >, std::array<char*, 2ul> >(int)",
       "div<half>"},
      {"void at::native::elementwise_kernel<(int)128, (int)2, void at::native::gpu_kernel_impl<at::native::"
       "erf_kernel_cuda(at::TensorIteratorBase &)::[lambda() (instance 2)]::operator ()() const::"
       "[lambda(double) (instance 1)]>(const T1 &)::[lambda(int) (instance 1)]>(int, T3)",
       "erf<double> (strided)"},
      {"void "
       "thrust::cuda_cub::core::_kernel_agent<thrust::cuda_cub::__parallel_for::ParallelForAgent<thrust::"
       "cuda_cub::__transform::transform_f<thrust::device_ptr<double>, Cube>, long> >(long)",
       "transform Cube<double>"},
      {"void "
       "Kokkos::Impl::cuda_parallel_launch_constant_memory<Kokkos::Impl::ParallelReduce<__nv_hdl_wrapper_t<"
       "false, false, __nv_dl_tag<void (*)(int), &(energy(int)), 1u>, void (int)>, Kokkos::Cuda> >()",
       "parallel_reduce energy"},
      {"void apply<Square, float>(float*)", "apply<Square, float>"},
      {"blur_kernel(float const*, float*)", "blur_kernel"},
      {"triton_poi_fused_add_relu_3", "triton_poi_fused_add_relu_3"},
      {"ncclKernel_ReduceScatter_RING_LL_Sum_half(ncclWork*)", "nccl ReduceScatter<half>"},
      {"_ZN6solver6kernelI12JacobiSweepsXXX", "solver_JacobiSweeps"},
  };
  for (const auto& [name, expected] : cases) EXPECT_THAT(shorten({name}), ElementsAre(expected));
}

TEST(ShortNames, SayWhatDiffers) {
  EXPECT_THAT(shorten({"void tile<float, 8, true>(int)", "void tile<float, 16, true>(int)",
                       "void tile<float, 16, false>(int)", "void tile<int, 8, true>(int)"}),
              ElementsAre("tile<float> [8]", "tile<float> [16 true]", "tile<float> [16 false]", "tile<int>"));
}

TEST(ShortNames, CutInTheMiddle) {
  const std::string name = shorten({"first" + std::string(10000, 'x') + "last"})[0];
  EXPECT_LE(name.size(), kLongestShortName);
  EXPECT_THAT(name, testing::AllOf(testing::StartsWith("first"), testing::EndsWith("last")));
}

TEST(ShortNames, HoldOnlyPrintableText) {
  EXPECT_THAT(shorten({"größe\xff\x1b[2J"}), ElementsAre(R"(größe\xff\x1b[2J)"));
}

TEST(ShortNames, AreDistinctAndShortForAnyTextInAnyOrder) {
  const char* pieces[] = {"<",        ">",          "(",           ")",    "::", ", ", "{lambda", "}",
                          "kernel",   "float",      "é",           "\xe2", "_",  "_Z", "9",       "&(",
                          "operator", "OpaqueType", "Broadcasted", "[",    " ",  "#"};
  std::mt19937 random(1);
  std::set<std::string> distinct = {"", std::string(100000, '<')};
  std::string nested = "void f";
  for (int depth = 0; depth < 20000; ++depth) nested += "<a::kernel";
  distinct.insert(nested + '>');
  while (distinct.size() < 5000) {
    std::string name;
    for (size_t count = random() % 60; count > 0; --count) name += pieces[random() % std::size(pieces)];
    stable_kernel_name(name);
    distinct.insert(name);
  }
  const auto names = shorten({distinct.begin(), distinct.end()});
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), distinct.size());
  for (const std::string& name : names) EXPECT_LE(name.size(), kLongestShortName);
  EXPECT_EQ(shorten({distinct.rbegin(), distinct.rend()}), std::vector(names.rbegin(), names.rend()));
}

TEST(ShortNames, HaveTheWordsOfTheReferenceNames) {
  std::ifstream table(GPUINJECT_SOURCE_DIR "/../shared/kernel-names.tsv");
  std::string library, good, mangled;
  if (!std::getline(table, library)) GTEST_SKIP() << "the reference names are absent";
  while (std::getline(table, library, '\t') && std::getline(table, good, '\t') &&
         std::getline(table, mangled)) {
    const std::string name = shorten({schema::demangle(mangled)})[0];
    std::replace_if(
        good.begin(), good.end(), [](char mark) { return !std::isalnum(mark); }, ' ');
    std::istringstream words(good);
    for (std::string word; words >> word;) EXPECT_THAT(name, HasSubstr(word));
  }
}

TEST(StableNames, IgnoreWhatARebuildAlters) {
  const std::pair<const char*, const char*> rebuilt[] = {
      {"void k<main::{lambda(int)#1}>()", "void k<main::{lambda(int)#12}>()"},
      {"void k<main::[lambda() (instance 1)]>()", "void k<main::[lambda() (instance 2)]>()"},
      {"void k<__nv_dl_tag<int (*)(), &main, 1u>, int>()",
       "void k<__nv_dl_tag<int (*)(), &main, 3u>, int>()"},
      {"_GLOBAL__N__1a2b_4_a_cu_99::k()", "<unnamed>::k()"},
      {"cub::CUB_200700_900_NS::k()", "cub::CUB_300001_SM_900::k()"},
      {"triton_poi_fused_add_0", "triton_poi_fused_add_17"},
      {"cudapy::add[abi:v1][abi:cw51](int)", "cudapy::add[abi:v4][abi:cw52](int)"},
      {"_34(CuKernelContext)", "_41(CuKernelContext)"},
  };
  for (const auto& [one, other] : rebuilt) EXPECT_EQ(stable_kernel_name(one), stable_kernel_name(other));
}

TEST(StableNames, KeepWhatMakesAKernelDifferent) {
  for (const char* name :
       {"void tile<float, 16u>(int)", "stage_2", "sgemm_128x64_nn", "triton_poi_fused_log2"}) {
    EXPECT_EQ(stable_kernel_name(name), name);
  }
}

}  // namespace
}  // namespace gpuinject::analyze
