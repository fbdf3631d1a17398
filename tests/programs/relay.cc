/* A frame with a destructor in a shared library, for exceptions to cross. */
extern "C" void library_relay(void (*callee)(int), int value, long *destroyed)
{
    struct Guard {
        long *count;
        ~Guard()
        {
            ++*count;
        }
    } guard{destroyed};
    callee(value);
}
