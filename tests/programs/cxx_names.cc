/* A method, two overloads and a template, each called a different number of times. */
#include "program.h"

namespace shop
{
struct Basket {
    long total = 0;
    KEPT void add(long price)
    {
        total += price * 1001;
    }
};

KEPT long discount(long price)
{
    return price * 1003;
}

KEPT long discount(double price)
{
    return static_cast<long>(price * 0.9);
}

template <typename Number>
KEPT Number taxed(Number price)
{
    return price * 1005;
}
} // namespace shop

int main()
{
    shop::Basket basket;
    for (long i = 0; i < 100; i++) {
        basket.add(shop::discount(i) + shop::discount(i + 1) + shop::taxed(i));
        basket.add(shop::discount(0.5 * i));
        basket.add(i);
    }
    printf("total %ld\n", basket.total);
    report_calls("add", 300);
    report_calls("discount_long", 200);
    report_calls("discount_double", 100);
    report_calls("taxed", 100);
}
