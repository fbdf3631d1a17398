/* Functions that GCC splits at -O2, and that spend their time in the part that it takes for cold. */
#include "program.h"

enum {
    CALLS = 1000,
    TURNS = 200000
};

static volatile long complaints;

KEPT __attribute__((cold)) void complain(void)
{
    complaints++;
}

KEPT long split_rejoins(long value)
{
    if (value % 4 != 0) {
        complain();
        spin(TURNS);
        value += complaints;
    }
    for (int i = 0; i < 100; i++)
        value = value * 3 % 1001 + complaints;
    return value;
}

KEPT long split_returns(long value)
{
    if (value % 4 != 0) {
        complain();
        spin(TURNS);
        return complaints;
    }
    return value * 1001;
}

int main(void)
{
    long sum = 0;
    for (long i = 0; i < CALLS; i++)
        sum += split_rejoins(i) + split_returns(i);
    printf("sum %ld\n", sum);
    report_calls("split_rejoins", CALLS);
    report_calls("split_returns", CALLS);
    return EXIT_SUCCESS;
}
