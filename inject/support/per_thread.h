#pragma once

#include <pthread.h>

namespace gpuinject::inject {

// The calling thread's one State, which the first call makes from `arguments`. A thread_local object would be
// destroyed before the program's exit handlers have run.
template <class State, class... Arguments>
State& per_thread(Arguments&... arguments) {
  static thread_local State* state = nullptr;
  if (state != nullptr) return *state;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* ended) {
      state = nullptr;
      delete static_cast<State*>(ended);
    });
    return made;
  }();
  state = new State(arguments...);
  pthread_setspecific(key, state);
  return *state;
}

}  // namespace gpuinject::inject
