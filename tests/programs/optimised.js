// A function that the JIT optimises for integers, throws away when it meets a fraction, and optimises again.
function sumOrders(orders) {
    let sum = 0;
    for (const order of orders) {
        sum += order.price * order.count;
    }
    return sum;
}

for (const price of [3, 0.25]) {
    const orders = Array.from({ length: 1000 }, (_, count) => ({ price, count }));
    let total = 0;
    for (let round = 0; round < 1000; round++) {
        total += sumOrders(orders);
    }
    setImmediate(() => console.log(total, /(\d)\1+/.exec(String(total))));
}
