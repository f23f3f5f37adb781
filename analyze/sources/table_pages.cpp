// The layout is that of https://www.sqlite.org/fileformat2.html.
#include "analyze/sources/table_pages.h"

#include <endian.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

namespace gpuinject::analyze {
namespace {

constexpr uint8_t kInteriorPage = 5, kLeafPage = 13;
constexpr int kDeepestTree = 20;
// So that a few numbers can be read from any place in a page before their end is checked.
constexpr size_t kSlack = 64;

uint64_t big_endian(const uint8_t* bytes, size_t count) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return be64toh(word) >> (64 - 8 * count);
}

uint64_t take_varint(const uint8_t*& next) {
  uint64_t value = 0;
  for (int count = 0; count < 8; ++count) {
    value = value << 7 | (*next & 0x7f);
    if (*next++ < 0x80) return value;
  }
  return value << 8 | *next++;
}

class PageReader {
 public:
  PageReader(sqlite3_file& file, size_t page_bytes, std::span<const size_t> columns, RowBatch& batch,
             const std::function<bool()>& go_on)
      : file_(file), page_bytes_(page_bytes), columns_(columns), batch_(batch), go_on_(go_on) {
    for (const size_t column : columns) {
      if (column != kAbsentColumn && column >= values_.size()) values_.resize(column + 1);
    }
  }

  bool read_tree(uint64_t number, int depth) {
    if (number < 2 || depth == kDeepestTree) return false;
    std::vector<uint8_t>& page = pages_[depth];
    page.resize(page_bytes_ + kSlack);
    const auto start = static_cast<int64_t>((number - 1) * page_bytes_);
    if (file_.pMethods->xRead(&file_, page.data(), static_cast<int>(page_bytes_), start) != SQLITE_OK)
      return false;
    const bool is_leaf = page[0] == kLeafPage;
    const size_t count = big_endian(&page[3], 2), pointers = is_leaf ? 8 : 12;
    if ((!is_leaf && page[0] != kInteriorPage) || count == 0 || pointers + 2 * count > page_bytes_)
      return false;
    for (size_t index = 0; index < count; ++index) {
      const size_t cell = big_endian(&page[pointers + 2 * index], 2);
      if (cell < pointers + 2 * count || cell >= page_bytes_) return false;
      if (is_leaf ? !read_row(&page[cell], &page[page_bytes_]) || !go_on_()
                  : !read_tree(big_endian(&page[cell], 4), depth + 1))
        return false;
    }
    return is_leaf || read_tree(big_endian(&page[8], 4), depth + 1);
  }

 private:
  bool read_row(const uint8_t* next, const uint8_t* page_end) {
    constexpr size_t kLeafOverhead = 35;  // a longer row goes on in other pages
    const uint64_t bytes = take_varint(next);
    take_varint(next);  // the rowid
    if (bytes > page_bytes_ - kLeafOverhead || static_cast<ptrdiff_t>(bytes) > page_end - next) return false;
    const uint8_t* const row = next;
    const uint64_t header_bytes = take_varint(next);
    if (header_bytes > bytes) return false;
    uint64_t used = header_bytes;
    for (Cell& value : values_) {
      if (next >= row + header_bytes) return false;
      const uint64_t type = take_varint(next);
      static constexpr std::array<uint8_t, 12> kSizes{0, 1, 2, 3, 4, 6, 8, 8};
      const uint64_t size = type < kSizes.size() ? kSizes[type] : (type - kSizes.size()) / 2;
      if (size > bytes - used || !decode(type, row + used, size, value)) return false;
      used += size;
    }
    for (const size_t column : columns_)
      batch_.cells.push_back(column == kAbsentColumn ? Cell{} : values_[column]);
    return true;
  }

  bool decode(uint64_t type, const uint8_t* bytes, size_t size, Cell& value) {
    enum : uint64_t { kNull, kReal = 7, kZero, kOne, kFirstBlob = 12 };
    if (type == kNull || type == kZero || type == kOne) {
      value = {type == kNull ? schema::kUnknown : static_cast<int64_t>(type - kZero)};
    } else if (type < kReal) {
      value = {static_cast<int64_t>(big_endian(bytes, 8)) >> (64 - 8 * size)};
    } else if (type == kReal) {
      value = {static_cast<int64_t>(big_endian(bytes, 8)), 0, Cell::Type::kReal};
      return !std::isnan(std::bit_cast<double>(value.value));
    } else {
      value = batch_.keep({reinterpret_cast<const char*>(bytes), size});
      return type >= kFirstBlob;
    }
    return true;
  }

  sqlite3_file& file_;
  size_t page_bytes_;
  std::span<const size_t> columns_;
  RowBatch& batch_;
  const std::function<bool()>& go_on_;
  std::array<std::vector<uint8_t>, kDeepestTree> pages_;  // one for each level
  std::vector<Cell> values_;                              // of the present row, as far as they are needed
};

// A row does not hold the values of a key or of a computed column in their places.
bool has_plain_columns(schema::Database& database, const std::string& table) {
  constexpr int kIsKey = 5, kIsHidden = 6;
  schema::Statement column(database, "PRAGMA table_xinfo(" + schema::quote_identifier(table) + ")");
  while (column.step()) {
    if (column.integer(kIsKey) != 0 || column.integer(kIsHidden) != 0) return false;
  }
  return true;
}

}  // namespace

bool read_table_pages(schema::Database& database, const std::string& table, std::span<const size_t> columns,
                      RowBatch& batch, const std::function<bool()>& go_on) {
  // While this statement is under way, nobody writes the file.
  schema::Statement root(database, "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?");
  if (!root.bind(std::string_view(table)).step() || !has_plain_columns(database, table)) return false;
  sqlite3_file* file = nullptr;
  sqlite3_file_control(database.handle(), "main", SQLITE_FCNTL_FILE_POINTER, &file);
  std::array<uint8_t, 100> header{};
  if (file == nullptr || file->pMethods->xRead(file, header.data(), header.size(), 0) != SQLITE_OK)
    return false;
  const bool has_log = header[18] != 1, has_reserved_bytes = header[20] != 0, is_utf8 = header[59] == 1;
  if (has_log || has_reserved_bytes || !is_utf8) return false;
  const auto page_bytes = static_cast<size_t>(database.query_integer("PRAGMA page_size"));
  return PageReader(*file, page_bytes, columns, batch, go_on)
      .read_tree(static_cast<uint32_t>(root.integer(0)), 0);
}

}  // namespace gpuinject::analyze
