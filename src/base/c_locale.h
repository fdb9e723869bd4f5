/* Between these, the calling thread prints a decimal point whatever the program's locale is. */
#pragma once

#include <locale.h>

static inline locale_t c_locale_enter(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static inline void c_locale_leave(locale_t before)
{
    if (before)
        freelocale(uselocale(before));
}
