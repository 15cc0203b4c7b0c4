// Decodes a file's bytes as text. RapidJSON's AutoUTF stream does the decoding: it reads UTF-8,
// UTF-16 and UTF-32, with or without a byte-order mark. It is header-only, and the same on every
// system.
#pragma once

#include <undine/io/files/access.hpp>

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>

namespace undine::detail {

using UnicodeStream = rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream>;

/// A string as one of RapidJSON's output streams, whose own do not report a lack of memory.
struct Utf8Output {
    using Ch = char;
    void Put(char byte) { utf8 += byte; } // NOLINT(readability-identifier-naming)
    std::string utf8{};
};

/// The text of a file, as UTF-8. Throws a FileError that names the first line that is not Unicode.
inline std::string decode_text(std::string_view bytes, const std::filesystem::path& path) {
    using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
    rapidjson::MemoryStream source(bytes.data(), bytes.size());
    UnicodeStream input(source);
    Utf8Output output;
    const auto refusal = [&](std::string_view problem) {
        const auto line = std::ranges::count(output.utf8, '\n') + 1;
        return file_error(path, text("line ", line, ' ', problem, "; save the file as UTF-8"));
    };
    // The stream gives a zero at its end.
    while (input.Peek() != 0) {
        if (!ToUtf8::Transcode(input, output)) {
            throw refusal("is not UTF-8 or UTF-16 text");
        }
    }
    if (source.Tell() < bytes.size()) {
        throw refusal("is not text: it holds a zero byte");
    }
    return std::move(output.utf8);
}

/// Whether RapidJSON takes `bytes` for UTF-16 or UTF-32, in which an ASCII letter is not one byte.
inline bool is_wide_text(std::string_view bytes) {
    rapidjson::MemoryStream source(bytes.data(), bytes.size());
    return UnicodeStream(source).GetType() != rapidjson::kUTF8;
}

} // namespace undine::detail
