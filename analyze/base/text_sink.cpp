#include "analyze/base/text_sink.h"

#include <zlib.h>

#include <array>

namespace gpuinject::analyze {

GzipSink::GzipSink(TextSink sink)
    : sink_(std::move(sink)), stream_(new z_stream{}, [](z_stream* stream) {
        deflateEnd(stream);
        delete stream;
      }) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc();
}

void GzipSink::write(std::string_view bytes, bool last) {
  std::array<char, size_t{1} << 16> packed;
  stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream_->avail_in = bytes.size();
  do {
    stream_->next_out = reinterpret_cast<Bytef*>(packed.data());
    stream_->avail_out = packed.size();
    deflate(stream_.get(), last ? Z_FINISH : Z_NO_FLUSH);
    sink_({packed.data(), packed.size() - stream_->avail_out});
  } while (stream_->avail_out == 0);
}

}  // namespace gpuinject::analyze
