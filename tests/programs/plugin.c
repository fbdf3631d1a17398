/* A library that is loaded late. */
#ifndef FACTOR
#define FACTOR 1005
#endif

long plugin_step(long value)
{
    for (volatile int i = 0; i < 20; i++) { /* so that samples land here */
    }
    return value * FACTOR;
}
