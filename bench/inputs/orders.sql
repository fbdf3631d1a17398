-- A small shop, built and queried in memory: inserts, indexes, joins and sorting.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT, cents INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, quantity INTEGER, day INTEGER);

INSERT INTO customers SELECT value, printf('customer %07d', value * 7919 % 1000003), value % 40
FROM generate_series(1, 50000);
INSERT INTO products SELECT value, printf('product %05d', value * 31 % 10007), 100 + value * 613 % 9900
FROM generate_series(1, 5000);
INSERT INTO orders SELECT value, 1 + value * 48271 % 50000, 1 + value * 16807 % 4999, 1 + value % 7, value % 365
FROM generate_series(1, 600000);

CREATE INDEX orders_by_customer ON orders (customer, day);
CREATE INDEX orders_by_product ON orders (product);
CREATE INDEX customers_by_name ON customers (name);

SELECT 'best region', region, sum(quantity * cents) AS revenue
FROM customers c JOIN orders o ON o.customer = c.id JOIN products p ON p.id = o.product
GROUP BY region ORDER BY revenue DESC LIMIT 1;

SELECT 'widest reach', title, count(DISTINCT name) AS buyers
FROM products p JOIN orders o ON o.product = p.id JOIN customers c ON c.id = o.customer
GROUP BY p.id ORDER BY buyers DESC, title LIMIT 1;
