// Keeps a host program's locale away from code that reads numbers with the C library.
#pragma once

#include <clocale>

namespace undine::detail {

/// Puts this thread, and no other, in the "C" locale for as long as it lives. The JSON parser
/// allows for a decimal comma by itself, but not for a decimal sign of several bytes.
class CLocale {
public:
    CLocale(const CLocale&) = delete;
    CLocale& operator=(const CLocale&) = delete;

#if defined(LC_ALL_MASK)
    CLocale() : own_(newlocale(LC_ALL_MASK, "C", nullptr)), former_(uselocale(own_)) {}

    ~CLocale() {
        uselocale(former_);
        if (own_ != nullptr) {
            freelocale(own_);
        }
    }

private:
    locale_t own_;
    locale_t former_;
#else
    CLocale() = default;
#endif
};

} // namespace undine::detail
