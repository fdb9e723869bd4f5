/* Marks regions with scope guards, which end them even when an exception is thrown.
 *
 *     c++ parse_numbers.cpp $(pkg-config --cflags --libs prony) -o parse_numbers
 *     prony stat -- ./parse_numbers 1 22 oops 333
 */
#include <prony/region.hpp>

#include <iostream>
#include <stdexcept>
#include <string>

static long parse(const std::string &word)
{
    prony::region region("parse");
    return std::stol(word);
}

int main(int argc, char **argv)
{
    prony::region region("sum");
    long sum = 0;
    for (int i = 1; i < argc; i++) {
        try {
            sum += parse(argv[i]);
        } catch (const std::logic_error &) {
            std::cout << "skipped " << argv[i] << '\n';
        }
    }
    std::cout << sum << '\n';
}
