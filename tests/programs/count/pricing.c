/* Built twice. With REGRESSED all its code moves, and the checksums of refunds do 1% of the program's work more. */
#include "../program.h"

#ifdef REGRESSED
enum {
    REFUND_TURNS = 1100
};

KEPT void is_never_called(void)
{
    puts("This moves what follows it.");
}
#else
enum {
    REFUND_TURNS = 1000
};
#endif

KEPT void checksum(long turns)
{
    spin(turns);
}

KEPT void price(void)
{
    spin(8000);
    checksum(1000);
}

KEPT void refund(void)
{
    checksum(REFUND_TURNS);
}

int main(void)
{
    for (int order = 0; order < 1000; order++) {
        price();
        refund();
    }
    return 0;
}
