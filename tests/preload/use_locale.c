/* Makes a program take its numbers' format from the environment, as many hosts of a library do. */
#include <locale.h>

__attribute__((constructor)) static void use_locale(void)
{
    setlocale(LC_ALL, "");
}
