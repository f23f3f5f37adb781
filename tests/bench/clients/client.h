// A minimal CUPTI client with the tracer's coverage. It shares no session code with the tracer, so that it
// stays a fair floor. BENCH_CUPTI names the libcupti to load where the program has not loaded one.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace gpuinject::bench {

void* cupti_symbol(const char* name);
// Ends the process on an error: a floor that silently traces less would be a wrong one.
void require(CUptiResult result, const char* what);

#define CUPTI_FUNCTION(name) reinterpret_cast<decltype(&(name))>(::gpuinject::bench::cupti_symbol(#name))
#define CUPTI_CALL(name, ...) ::gpuinject::bench::require(CUPTI_FUNCTION(name)(__VA_ARGS__), #name)

void for_each_call(const std::function<void(CUpti_CallbackDomain, CUpti_CallbackId, const char*)>& visit);

// Each client defines these three.
void on_start();
void on_buffer(std::span<uint8_t> records);
void on_end();

}  // namespace gpuinject::bench
