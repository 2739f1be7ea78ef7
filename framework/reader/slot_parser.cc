#include "framework/reader/slot_parser.h"

#include <algorithm>
#include <cstring>

#include "framework/base/error.h"
#include "framework/reader/number_text.h"

namespace plc {
namespace {

bool IsBlank(char c) { return c == ' ' || c == '\t'; }
bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }
bool EndsToken(char c) { return IsBlank(c) || IsLineEnd(c); }

const char* SkipBlanks(const char* text) {
  while (IsBlank(*text)) ++text;
  return text;
}

// The start of the token at `text`, quoted, with bytes that are not printable ASCII spelled out.
std::string Quote(const char* text) {
  constexpr int kLongest = 32;
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string quoted = "'";
  for (int i = 0; !EndsToken(text[i]); ++i) {
    if (i == kLongest) return quoted + "...'";
    const auto byte = static_cast<unsigned char>(text[i]);
    quoted += byte > ' ' && byte < 0x7f ? StrCat(text[i])
                                        : StrCat("\\x", kHex[byte / 16], kHex[byte % 16]);
  }
  return quoted + "'";
}

std::string_view Expected(DType dtype) {
  if (dtype == DType::kInt64) return "a whole number of at most 64 bits";
  if (dtype == DType::kInt32) return "a whole number that fits int32";
  return dtype == DType::kFloat32 ? "a finite float32" : "a finite float64";
}

template <typename... Parts>
[[noreturn]] void Refuse(const Slot& slot, const Parts&... parts) {
  Fail(ErrorCode::kBadData, "slot '", slot.name, "': ", parts...);
}

// Walks over lines, and writes their samples. `text` is never at a blank between calls.
struct Cursor {
  const char* text;
  std::byte* out;

  template <typename T>
  void Write(T value) {
    std::memcpy(out, &value, sizeof value);
    out += sizeof value;
  }

  // Moves past a token that ends at `end`. False, without moving, if it does not end there.
  [[gnu::always_inline]] bool Accept(const char* end) {
    if (end == nullptr) return false;
    if (end[0] == ' ' && end[1] > ' ') [[likely]] {
      text = end + 1;
      return true;
    }
    if (!EndsToken(*end)) return false;
    text = SkipBlanks(end);
    return true;
  }

  [[gnu::always_inline]] int64_t ReadCount(const Slot& slot) {
    int64_t count = *text - '0';
    if (count >= 0 && count <= 9 && Accept(text + 1)) [[likely]] {
      return count;
    }
    const char* token = text;
    if (IsLineEnd(*token)) Refuse(slot, "the line ends before this slot");
    if (*token == '-' || !Accept(ReadNumber(token, count))) {
      Refuse(slot, "expected the number of values, found ", Quote(token));
    }
    if (count < 0 || count > kMaxSlotValues) {
      Refuse(slot, "the count ", Quote(token), " is over the limit of ", kMaxSlotValues, " values");
    }
    return count;
  }

  template <typename T>
  [[gnu::always_inline]] void ReadValues(const Slot& slot, int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      T value;
      if (!Accept(ReadNumber(text, value))) [[unlikely]] {
        RefuseValue(slot, text, i, count);
      }
      Write(value);
    }
  }

  [[noreturn]] static void RefuseValue(const Slot& slot, const char* token, int64_t index,
                                       int64_t count) {
    if (IsLineEnd(*token)) Refuse(slot, "the line ends after ", index, " of ", count, " values");
    Refuse(slot, "expected ", Expected(slot.dtype), ", found ", Quote(token));
  }

  [[noreturn]] static void RefuseCount(const Slot& slot, int64_t count) {
    Refuse(slot, "the count is ", count, ", but the shape ", slot.shape, " needs ", slot.width,
           "; a slot whose length varies needs lod_level=1");
  }
};

// Returns the cursor at the end of the line.
Cursor ReadSample(std::span<const Slot> slots, Cursor cursor) {
  for (const Slot& slot : slots) {
    const int64_t count = cursor.ReadCount(slot);
    if (slot.ragged) {
      cursor.Write(static_cast<SlotCount>(count));
    } else if (count != slot.width) {
      Cursor::RefuseCount(slot, count);
    }
    if (slot.dtype == DType::kInt64) {
      cursor.ReadValues<int64_t>(slot, count);
    } else if (slot.dtype == DType::kFloat32) {
      cursor.ReadValues<float>(slot, count);
    } else if (slot.dtype == DType::kInt32) {
      cursor.ReadValues<int32_t>(slot, count);
    } else {
      cursor.ReadValues<double>(slot, count);
    }
  }
  if (!IsLineEnd(*cursor.text)) {
    Refuse(slots.back(), "this is the last slot, but the line goes on with ", Quote(cursor.text));
  }
  return cursor;
}

// Names the format of a line that has been refused, if it is not text of our kind at all.
std::string_view ForeignFormat(std::string_view line) {
  if (line.starts_with("\x1f\x8b")) return "the data is gzip; the file's name must end in .gz";
  if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff")) {
    return "the text is UTF-16; save it as UTF-8 or ASCII";
  }
  return {};
}

}  // namespace

ParsedLines SlotParser::Parse(std::string_view text) {
  // A number takes two characters or more, and eight bytes or fewer, so writes need no check.
  const size_t most = 4 * text.size();
  if (scratch_.size() < most) scratch_ = Buffer(std::max(most, 2 * scratch_.size()));

  ParsedLines parsed;
  Cursor cursor{text.data(), scratch_.data()};
  const char* const end = text.data() + text.size();
  while (cursor.text != end) {
    // At any line, as files that each had a byte order mark may have been joined.
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    const std::string_view rest(cursor.text, end);
    if (rest.starts_with(kByteOrderMark)) cursor.text += kByteOrderMark.size();
    cursor.text = SkipBlanks(cursor.text);
    if (!IsLineEnd(*cursor.text)) {
      const auto start = static_cast<uint32_t>(cursor.out - scratch_.data());
      try {
        cursor = ReadSample(slots_, cursor);
      } catch (const Error& error) {
        parsed.problem = ForeignFormat(rest).empty() ? error.what() : ForeignFormat(rest);
        break;
      }
      parsed.samples.starts.push_back(start);
    }
    if (*cursor.text++ == '\r' && cursor.text != end && *cursor.text == '\n') ++cursor.text;
    ++parsed.lines;
  }
  parsed.samples.bytes.assign(scratch_.data(), cursor.out);
  return parsed;
}

}  // namespace plc
