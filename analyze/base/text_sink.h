#pragma once

#include <functional>
#include <memory>
#include <string_view>

struct z_stream_s;

namespace gpuinject::analyze {

// Takes output piece by piece.
using TextSink = std::function<void(std::string_view)>;

// Compresses what it is given into another sink.
class GzipSink {
 public:
  explicit GzipSink(TextSink sink);

  // The last call must say so.
  void write(std::string_view bytes, bool last = false);

 private:
  TextSink sink_;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
};

}  // namespace gpuinject::analyze
