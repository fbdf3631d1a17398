-- A small shop, built and queried in memory: inserts, indexes, joins and sorting.
CREATE TABLE customers (id INT PRIMARY KEY, name VARCHAR, region INT);
CREATE TABLE products (id INT PRIMARY KEY, title VARCHAR, cents INT);
CREATE TABLE orders (id INT PRIMARY KEY, customer INT, product INT, quantity INT, placed INT);

INSERT INTO customers SELECT x, 'customer ' || mod(x * 7919, 1000003), mod(x, 40) FROM system_range(1, 20000);
INSERT INTO products SELECT x, 'product ' || mod(x * 31, 10007), 100 + mod(x * 613, 9900) FROM system_range(1, 5000);
INSERT INTO orders SELECT x, 1 + mod(x * 48271, 20000), 1 + mod(x * 16807, 4999), 1 + mod(x, 7), mod(x, 365)
FROM system_range(1, 200000);

CREATE INDEX orders_by_customer ON orders (customer, placed);
CREATE INDEX orders_by_product ON orders (product);
CREATE INDEX customers_by_name ON customers (name);

SELECT region, sum(quantity * cents) AS revenue
FROM customers c JOIN orders o ON o.customer = c.id JOIN products p ON p.id = o.product
GROUP BY region ORDER BY revenue DESC LIMIT 1;

SELECT title, count(DISTINCT name) AS buyers
FROM products p JOIN orders o ON o.product = p.id JOIN customers c ON c.id = o.customer
GROUP BY p.id ORDER BY buyers DESC, title LIMIT 1;
