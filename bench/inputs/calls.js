// Call-heavy work: recursion, closures, method calls, and sorting with a comparison function.
/* global print */
function fib(n) {
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

function Account(balance) {
    this.balance = balance;
}
Account.prototype.plus = function (amount) {
    return new Account(this.balance + amount);
};

var total = 0;
for (var round = 1; round <= 30; round++) {
    total += fib(26);
    var account = new Account(round);
    for (var i = 1; i <= 100000; i++) account = account.plus(i % 7);
    var words = [];
    for (i = 1; i <= 12000; i++) words.push(String(100000 + ((i * 7919) % 100003)));
    words.sort(function (a, b) {
        return a < b ? 1 : a > b ? -1 : 0;
    });
    total += account.balance + words.join(" ").replace(/0+/g, "0").length;
}
print(total);
