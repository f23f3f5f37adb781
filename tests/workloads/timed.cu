// The CUDA programs that scripts/bench times.
//
//   timed serve FOLDER       takes measurements by name from the pipe FOLDER/in, and answers on FOLDER/out;
//                            after the word `recorded`, between cudaProfilerStart and cudaProfilerStop
//   timed launches COUNT     tiny launches
//   timed scalar-reads COUNT reads of one value, each among some ninety polls and getters
#include <cuda_profiler_api.h>
#include <unistd.h>

#include <fstream>

#include "julia.cuh"

__global__ void tick(int* counter) { *counter += 1; }

// Nanoseconds for each operation, after a tenth as many to warm up. The timed ones are the range `name`.
template <class Operation>
double time_each(const std::string& name, int count, cudaStream_t stream, Operation operation) {
  const auto repeat = [&](int times) {
    for (int i = 0; i < times; ++i) operation();
    CHECK(cudaStreamSynchronize(stream));
  };
  repeat(count / 10);
  const Range range(name.c_str());
  const int64_t start = now_ns();
  repeat(count);
  return static_cast<double>(now_ns() - start) / count;
}

// The number of polls is fixed, so that every profiler meets the same calls however much it slows them.
struct ScalarReader {
  void operator()() {
    constexpr int kPolls = 40;
    float value = 0;
    const CUdeviceptr element = stream.allocate(sizeof value);
    CHECK(stream.launch(kernel, 1, 1, array, 0, 1, element));
    for (int poll = 0; poll < kPolls; ++poll) stream.is_done();
    stream.download(&value, element, sizeof value);
    stream.free(element);
  }

  JuliaStream stream;
  CUfunction kernel = function_of(getindex<float>);
  CUdeviceptr array = stream.allocate(sizeof(float));
};

void serve(const std::string& folder) {
  cudaStream_t stream = new_stream();
  int* counter = device_array<int>(1);
  int* host = pinned_array<int>(1);
  const auto launch = [&] { tick<<<1, 1, 0, stream>>>(counter); };
  const auto round_trip = [&] {
    launch();
    CHECK(cudaMemcpyAsync(host, counter, sizeof(int), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
  };
  cudaGraphExec_t graph = capture_graph(stream, [&] {
    for (int i = 0; i < 100; ++i) launch();
  });
  ScalarReader reader;
  const std::map<std::string, std::pair<int, std::function<void()>>> measurements{
      {"launch", {5000, launch}},
      {"round-trip", {1500, round_trip}},
      {"graph", {200, [&] { CHECK(cudaGraphLaunch(graph, stream)); }}},
      {"nvtx", {20000, [] { const Range range("range"); }}},
      {"poll", {10000, [&] { reader.stream.is_done(); }}},
      {"polling", {400, std::ref(reader)}},
  };

  std::ifstream in(folder + "/in");
  std::ofstream out(folder + "/out");
  out << "ready " << getpid() << std::endl;
  for (std::string name; in >> name && name != "quit";) {
    const bool recorded = name == "recorded" && in >> name;
    const auto& [count, operation] = measurements.at(name);
    if (recorded) CHECK(cudaProfilerStart());
    const double each_ns = time_each(name, count, stream, operation);
    if (recorded) CHECK(cudaProfilerStop());
    out << each_ns << std::endl;
  }
}

void launches(int count) {
  int* counter = device_array<int>(1);
  for (int i = 0; i < count; ++i) tick<<<1, 1>>>(counter);
}

void scalar_reads(int count) {
  CHECK(cudaFree(nullptr));
  ScalarReader read;
  for (int i = 0; i < count; ++i) read();
}

int main(int argc, char** argv) {
  const std::string mode = argc == 3 ? argv[1] : "";
  if (mode == "serve") {
    serve(argv[2]);
  } else if (mode == "launches") {
    launches(std::stoi(argv[2]));
  } else if (mode == "scalar-reads") {
    scalar_reads(std::stoi(argv[2]));
  } else {
    std::fprintf(stderr, "usage: %s serve FOLDER | launches COUNT | scalar-reads COUNT\n", argv[0]);
    return 2;
  }
  CHECK(cudaDeviceSynchronize());
  std::printf("last_call_ns %lld\n", static_cast<long long>(now_ns()));
  std::fflush(stdout);
}
