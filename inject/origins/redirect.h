#pragma once

#include <string_view>

namespace gpuinject::inject {

// Makes the loaded library whose file is called `library` call `replacement` where it calls the function
// `symbol` of another library. False if it is not loaded, or makes no such call.
bool redirect_calls(std::string_view library, std::string_view symbol, void* replacement);

}  // namespace gpuinject::inject
