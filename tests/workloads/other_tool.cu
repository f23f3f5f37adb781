// Plays another client of CUPTI, or uses managed memory.
//
//   other_tool subscribe LIBCUPTI      subscribes before CUDA starts
//   other_tool take-buffers LIBCUPTI   takes the records half way through, without subscribing
//   other_tool managed                 touches managed memory on both sides
#include <dlfcn.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void increment(int* value) { ++*value; }

namespace {

template <class... Arguments>
int call_cupti(const char* library, const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen(library, RTLD_NOW), name))(arguments...);
}

void ignore_callback(void*, int, uint32_t, const void*) {}

void give_buffer(uint8_t** data, size_t* size, size_t* most_records) {
  *size = 1 << 16;
  *data = static_cast<uint8_t*>(std::calloc(*size, 1));
  *most_records = 0;
}

void free_buffer(void*, uint32_t, uint8_t* data, size_t, size_t) { std::free(data); }

void launch_and_rest(int* value) {
  for (int index = 0; index < 100; ++index) increment<<<1, 1>>>(value);
  cudaDeviceSynchronize();
  usleep(500'000);
}

}  // namespace

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  void* subscriber = nullptr;
  if (mode == "subscribe") {
    std::printf("subscribed: %d\n",
                call_cupti(words[2], "cuptiSubscribe", &subscriber, &ignore_callback, nullptr));
  }
  int* value = nullptr;
  if (mode == "managed") {
    cudaMallocManaged(&value, sizeof(int));
    *value = 0;
  } else {
    cudaMalloc(&value, sizeof(int));
    cudaMemset(value, 0, sizeof(int));
  }
  launch_and_rest(value);
  if (mode == "take-buffers")
    call_cupti(words[2], "cuptiActivityRegisterCallbacks", &give_buffer, &free_buffer);
  launch_and_rest(value);
  int result = 0;
  cudaMemcpy(&result, value, sizeof(int), cudaMemcpyDefault);
  std::printf("result: %d\n", result);
}
