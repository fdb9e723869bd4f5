/*
 * A scope guard for regions, for C++11 and later. The region ends with the scope, even if an
 * exception or an early return leaves it.
 *
 *     void solve()
 *     {
 *         prony::region region("solve");
 *         ...
 *     }
 */
#ifndef PRONY_REGION_HPP
#define PRONY_REGION_HPP

#include <prony/region.h>

#include <string>

#if __cplusplus >= 201703L
#define PRONY_NODISCARD [[nodiscard]]
#else
#define PRONY_NODISCARD
#endif

namespace prony
{

/* It must be destroyed by the thread that made it. A failure shows in the regions' report. */
class region
{
  public:
    /* The name is copied. */
    PRONY_NODISCARD explicit region(const char *name) noexcept
    {
        size_t length = 0;
        for (; name && name[length] && length < sizeof name_ - 1; length++)
            name_[length] = name[length];
        name_[length] = '\0';
        prony_region_begin(name_);
    }

    PRONY_NODISCARD explicit region(const std::string &name) noexcept : region(name.c_str())
    {
    }

    ~region()
    {
        prony_region_end(name_);
    }

    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    char name_[102]; /* one byte more than a valid name, so that a longer one is still refused */
};

} // namespace prony

#undef PRONY_NODISCARD

#endif
