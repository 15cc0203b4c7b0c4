// An image as the bytes of a PNG file.
#pragma once

#include "render.hpp"

#include <undine/core/error.hpp>

// A private copy of the encoder, unless the host program has already declared its own.
#ifndef INCLUDE_STB_IMAGE_WRITE_H
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>
#undef STB_IMAGE_WRITE_IMPLEMENTATION
#undef STB_IMAGE_WRITE_STATIC
#endif

#include <string>

namespace undine::detail::rendering {

inline std::string encode_png(const Image& image) {
    std::string png;
    const auto append = [](void* context, void* data, int size) {
        static_cast<std::string*>(context)->append(static_cast<const char*>(data), size);
    };
    if (stbi_write_png_to_func(append, &png, image.width, image.height, 3, image.bytes.data(),
                               3 * image.width) == 0) {
        throw Error("there is not enough memory to encode the picture");
    }
    return png;
}

} // namespace undine::detail::rendering
