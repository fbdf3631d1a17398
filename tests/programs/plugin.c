/* A library that is loaded late. */
#ifndef FACTOR
#define FACTOR 1005
#endif

long plugin_step(long value)
{
    return value * FACTOR;
}
