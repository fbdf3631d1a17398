/* An exception whose calling-context tree can be written down. */
#include "../program.h"

/* C names keep the trees short. */
extern "C" {

KEPT void cleans_up()
{
    __asm__ volatile("");
}

KEPT void recovers()
{
    __asm__ volatile("");
}

KEPT void throws(int value)
{
    if (value % 2)
        throw value;
}

KEPT void unwinds(int value)
{
    struct Guard {
        __attribute__((always_inline)) ~Guard()
        {
            cleans_up();
        }
    } guard;
    throws(value);
}

KEPT void rethrows(int value)
{
    try {
        unwinds(value);
    } catch (...) {
        recovers();
        throw;
    }
}

KEPT void catches(int value)
{
    try {
        rethrows(value);
    } catch (int) {
        recovers();
    }
}
}

int main()
{
    for (volatile int value = 0; value < 7; value = value + 1)
        catches(value);
    cleans_up();
}
