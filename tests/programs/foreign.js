// One function that the JIT compiles takes nearly all the time.
function hashOrders(count) {
    let hash = 1;
    for (let order = 0; order < count; order++) {
        hash = (Math.imul(hash, 31) + order) | 0;
    }
    return hash;
}

for (const end = Date.now() + 1500; Date.now() < end; ) {
    global.hash = hashOrders(1000000);
}
