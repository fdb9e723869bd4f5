#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[ERROR_TEXT_SIZE];

const char *error_text(void)
{
    return message;
}

PRINTF_LIKE(1, 0) static void compose(const char *format, va_list arguments)
{
    char text[sizeof message];
    vsnprintf(text, sizeof text, format, arguments);
    memcpy(message, text, sizeof text);
}

void error_set(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments);
    va_end(arguments);
}

int error_set_system(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(format, arguments);
    va_end(arguments);

    char meaning[128];
    error_set("%s: %s", message, strerror_r(-code, meaning, sizeof meaning));
    return code;
}
