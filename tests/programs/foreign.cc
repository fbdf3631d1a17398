/* A thread's lambda whose time is all in a template of the standard library. */
#include "program.h"

#include <algorithm>
#include <iterator>
#include <thread>

static unsigned scores[50000];

KEPT static void rank(unsigned seed)
{
    for (unsigned &score : scores)
        score = seed = seed * 1664525 + 1013904223;
    std::sort(std::begin(scores), std::end(scores));
}

int main()
{
    std::thread([] {
        for (unsigned round = 0; round < 150; round++)
            rank(round);
    }).join();
}
