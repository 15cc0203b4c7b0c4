// Text as editors save it, to UTF-8.
#pragma once

#include <undine/io/files.hpp>

#include <iconv.h>

#include <algorithm>
#include <memory>

namespace undine::detail {

/// As iconv names it, or null for text whose units are bytes. Without a byte-order mark, UTF-16
/// shows in the zeros of its first two letters.
inline const char* wide_encoding_of(std::string_view bytes) {
    using namespace std::string_view_literals;
    const auto has_zeros = [&](std::size_t first) {
        return bytes.size() >= 4 && bytes[first] == 0 && bytes[first + 2] == 0 &&
               bytes[1 - first] != 0;
    };
    return bytes.starts_with("\xFF\xFE\0\0"sv)             ? "UTF-32LE"
           : bytes.starts_with("\0\0\xFE\xFF"sv)           ? "UTF-32BE"
           : bytes.starts_with("\xFF\xFE") || has_zeros(1) ? "UTF-16LE"
           : bytes.starts_with("\xFE\xFF") || has_zeros(0) ? "UTF-16BE"
                                                           : nullptr;
}

struct Decoded {
    std::string utf8{}; ///< Up to the first bytes that are not in the encoding.
    bool whole = false;
};

inline Decoded decode_text(std::string_view bytes, const char* encoding,
                           const std::filesystem::path& path) {
    auto* const opened = iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        throw file_error(path, text("is ", encoding,
                                    " text, which this system cannot convert; save it as UTF-8"));
    }
    const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> converter(opened,
                                                                                      iconv_close);
    Decoded decoded;
    char* source = const_cast<char*>(bytes.data()); // iconv only reads it.
    std::size_t left = bytes.size();
    std::array<char, 4096> chunk{};
    for (bool has_more = left > 0; has_more;) {
        char* end = chunk.data();
        std::size_t room = chunk.size();
        iconv(converter.get(), &source, &left, &end, &room);
        has_more = left > 0 && errno == E2BIG;
        decoded.utf8.append(chunk.data(), end);
    }
    decoded.whole = left == 0;
    return decoded;
}

inline std::string whole_text(Decoded decoded, const char* encoding,
                              const std::filesystem::path& path) {
    if (!decoded.whole) {
        throw file_error(path, text("line ", std::ranges::count(decoded.utf8, '\n') + 1, " is not ",
                                    encoding, " text; save the file as UTF-8"));
    }
    return std::move(decoded.utf8);
}

/// `bytes` must have a wide encoding. Its byte-order mark becomes that of UTF-8.
inline std::string narrowed(std::string_view bytes, const std::filesystem::path& path) {
    const char* encoding = wide_encoding_of(bytes);
    return whole_text(decode_text(bytes, encoding, path), encoding, path);
}

/// Text that stops being UTF-8 at its first letter beyond ASCII is Windows-1252, which includes
/// Latin-1. Text that stops later mixes two encodings, and is refused.
inline std::string utf8_of(std::string_view bytes, const std::filesystem::path& path) {
    if (wide_encoding_of(bytes) != nullptr) {
        return narrowed(bytes, path);
    }
    Decoded decoded = decode_text(bytes, "UTF-8", path);
    if (!decoded.whole &&
        std::ranges::all_of(decoded.utf8, [](unsigned char letter) { return letter < 0x80; })) {
        return whole_text(decode_text(bytes, "WINDOWS-1252", path), "UTF-8 or Windows-1252", path);
    }
    return whole_text(std::move(decoded), "UTF-8", path);
}

/// UTF-8 with no byte-order mark, whose lines end in LF.
inline std::string plain_text(std::string_view bytes, const std::filesystem::path& path) {
    const std::string utf8 = utf8_of(bytes, path);
    std::string_view rest = utf8;
    while (rest.starts_with("\xEF\xBB\xBF")) {
        rest.remove_prefix(3);
    }
    std::string plain;
    plain.reserve(rest.size());
    for (std::size_t at = 0; at < rest.size(); ++at) {
        if (!rest.substr(at).starts_with("\r\n")) {
            plain += rest[at] == '\r' ? '\n' : rest[at];
        }
    }
    return plain;
}

} // namespace undine::detail
