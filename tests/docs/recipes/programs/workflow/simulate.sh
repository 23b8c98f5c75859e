echo -76.02
