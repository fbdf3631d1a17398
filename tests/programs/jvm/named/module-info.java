module named {}
