// Computes the checksums, and tells from a file's header whether it is foreign, truncated, altered
// or too new.
#include "file/envelope.hpp"

#include <algorithm>
#include <array>

#include "fastbayes/file.hpp"

namespace fastbayes::detail {
namespace {

using Reason = FileFormatError::Reason;
using std::size_t;
using std::uint32_t;

constexpr uint32_t format_version = 3;

struct Header {
  // The high byte and the line feed show a transfer in text mode.
  std::array<std::uint8_t, 8> magic = {0x89, 'F', 'B', 'A', 'Y', 'E', 'S', '\n'};
  uint32_t version = 0;
  Content content = {};
  std::uint64_t payload_bytes = 0;
  uint32_t payload_checksum = 0;
  uint32_t header_checksum = 0;
};
static_assert(sizeof(Header) == header_bytes);

// crc_tables[i][b] is the remainder of the byte b followed by i zero bytes.
constexpr auto crc_tables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder % 2 * 0xEDB88320);
      table[byte] = remainder;
    }
  }
  return tables;
}();

// Computes the CRC-32 of zlib and PNG, eight bytes at a time.
uint32_t crc32(const std::uint8_t* data, size_t size) {
  uint32_t crc = ~uint32_t{0};
  for (; size >= 8; data += 8, size -= 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, data, 8);
    word ^= crc;
    crc = 0;
    for (size_t i = 0; i < 8; ++i) crc ^= crc_tables[7 - i][(word >> (8 * i)) & 0xFF];
  }
  for (; size > 0; ++data, --size) crc = (crc >> 8) ^ crc_tables[0][(crc ^ *data) & 0xFF];
  return ~crc;
}

uint32_t checksum_of(const Header& header) {
  return crc32(reinterpret_cast<const std::uint8_t*>(&header), header_bytes - sizeof(uint32_t));
}

uint32_t payload_checksum(Span<const std::uint8_t> bytes) {
  return crc32(bytes.data() + header_bytes, bytes.size() - header_bytes);
}

const char* name_of(Content content) {
  if (content == Content::moments) return "Moments";
  return content == Content::model ? "a Model" : "a Rule";
}

}  // namespace

void seal(Bytes& bytes, Content content, uint32_t version) {
  Header header;
  header.version = version;
  header.content = content;
  header.payload_bytes = bytes.size() - header_bytes;
  header.payload_checksum = payload_checksum(bytes);
  header.header_checksum = checksum_of(header);
  std::memcpy(bytes.data(), &header, header_bytes);
}

Content check_header(Span<const std::uint8_t> start, std::uint64_t size) {
  const auto magic = Header().magic;
  if (!std::equal(start.begin(), start.begin() + std::min(start.size(), magic.size()),
                  magic.begin())) {
    throw FileFormatError(Reason::foreign, "this is not a fastbayes file");
  }
  if (start.size() < header_bytes) {
    throw FileFormatError(Reason::truncated,
                          text("the file is truncated: it has only ", start.size(), " bytes"));
  }
  const auto header = Reader(start).value<Header>();
  const bool sound = header.header_checksum == checksum_of(header);
  if (sound && header.version > format_version) {
    throw FileFormatError(
        Reason::newer,
        text("the file is newer than this library: it has format version ", size_t{header.version},
             ", and this reads up to ", size_t{format_version}, "; upgrade fastbayes"));
  }
  if (!sound || header.version == 0 || header.content < Content::moments ||
      header.content > Content::rule) {
    throw FileFormatError(Reason::altered, "the file was altered: its header is corrupt");
  }
  const std::uint64_t payload_bytes = size - header_bytes;
  if (payload_bytes < header.payload_bytes) {
    throw FileFormatError(
        Reason::truncated,
        text("the file is truncated: ", std::to_string(header.payload_bytes - payload_bytes),
             " bytes are missing"));
  }
  if (payload_bytes > header.payload_bytes) {
    throw FileFormatError(Reason::altered, "the file was altered: bytes follow its end");
  }
  return header.content;
}

Reader open_payload(Span<const std::uint8_t> bytes, Content expected) {
  const Content content = check_header(bytes, bytes.size());
  const auto header = Reader(bytes).value<Header>();
  if (header.payload_checksum != payload_checksum(bytes)) {
    throw FileFormatError(Reason::altered, "the file was altered: its checksum does not match");
  }
  if (content != expected) {
    throw FileFormatError(Reason::other_type,
                          text("the file holds ", name_of(content), ", not ", name_of(expected)));
  }
  return Reader({bytes.data() + header_bytes, bytes.size() - header_bytes}, header.version);
}

}  // namespace fastbayes::detail
