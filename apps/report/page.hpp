// The report's page, which embed.cmake assembles from the files in web/.
#pragma once

#include <string_view>

namespace undine::detail::reporting {

/// The whole page, with its style and scripts inlined, and with an empty element for a bake's data.
std::string_view page_template();

} // namespace undine::detail::reporting
