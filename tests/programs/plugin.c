/* A library that is loaded late. */
long plugin_step(long value)
{
    return value * 1005;
}
