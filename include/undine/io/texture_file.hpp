// Reads picture files as greyscale textures.
#pragma once

#include <undine/io/mesh/polygons.hpp>

// A private copy of the decoder, unless the host program has already declared its own.
#ifndef STBI_INCLUDE_STB_IMAGE_H
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_SIMD
#include <stb_image.h>
#undef STBI_NO_SIMD
#undef STBI_ONLY_JPEG
#undef STBI_ONLY_PNG
#undef STB_IMAGE_IMPLEMENTATION
#undef STB_IMAGE_STATIC
#endif

namespace undine {
namespace detail {

/// The decoder allocates whatever the header claims.
inline void require_plausible_pixel_count(const GreyImage& image, std::size_t bytes,
                                          const std::filesystem::path& path) {
    // Deflate packs at most 1032 bytes into one, each of at most 8 pixels. JPEG packs fewer.
    constexpr std::uint64_t most_pixels_in_byte = std::uint64_t{1032} * 8;
    const std::uint64_t pixels = static_cast<std::uint64_t>(image.width) * image.height;
    const std::string claim = text(image.width, " x ", image.height, " pixels");
    if (pixels > most_pixels_in_byte * bytes) {
        throw damaged(path, text("it is cut short, or miscounted: it claims ", claim, " in ", bytes,
                                 " bytes"));
    }
    if (pixels > max_texture_pixels) {
        throw file_error(path,
                         text("has ", claim, ", and the limit is ", max_texture_pixels, " in all"));
    }
}

inline GreyImage decode_texture(std::string_view bytes, const std::filesystem::path& path) {
    GreyImage image;
    int channels = 0;
    const auto* data = static_cast<const stbi_uc*>(static_cast<const void*>(bytes.data()));
    const auto size = static_cast<int>(bytes.size());
    if (stbi_info_from_memory(data, size, &image.width, &image.height, &channels) != 0) {
        require_plausible_pixel_count(image, bytes.size(), path);
    }
    errno = 0;
    const std::unique_ptr<stbi_us, void (*)(void*)> pixels(
        stbi_load_16_from_memory(data, size, &image.width, &image.height, &channels, 0),
        stbi_image_free);
    if (!pixels) {
        // The decoder does not record every failed allocation as its reason.
        if (errno == ENOMEM) {
            throw std::bad_alloc();
        }
        const char* cause = stbi_failure_reason();
        throw file_error(path, text("is not a whole PNG or JPEG picture: ",
                                    cause != nullptr ? cause : "it is damaged"));
    }
    const auto width = static_cast<std::size_t>(image.width);
    const int stride = channels >= 3 ? 1 : 0;
    image.values.reserve(width * image.height);
    for (int row = image.height - 1; row >= 0; --row) {
        for (std::size_t column = 0; column < width; ++column) {
            const stbi_us* red = pixels.get() + (row * width + column) * channels;
            const stbi_us* green = red + stride;
            image.values.push_back(brightness(*red, *green, green[stride]) / 65535);
        }
    }
    return image;
}

} // namespace detail

/// Reads PNG, of 8 or 16 bits, or JPEG. Throws a FileError that names the file and the cause.
inline GreyImage read_texture(const std::filesystem::path& path) {
    try {
        return detail::decode_texture(detail::read_file(path, detail::max_texture_bytes), path);
    } catch (const std::bad_alloc&) {
        throw detail::too_large_for_memory(path);
    }
}

} // namespace undine
