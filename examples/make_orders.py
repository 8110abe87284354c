"""Make orders.csv: 1,000 made-up grocery orders, one line per product."""

import csv
import random
from pathlib import Path

MEALS = [
    ["spaghetti", "tomato sauce", "parmesan", "red wine"],
    ["bread", "butter", "jam"],
    ["coffee", "milk", "sugar"],
    ["tortillas", "avocado", "lime", "black beans"],
    ["flour", "eggs", "butter", "sugar"],
    ["cereal", "milk", "bananas"],
    ["beer", "crisps", "peanuts"],
    ["rice", "chicken", "curry paste", "coconut milk"],
    ["tea", "biscuits", "milk"],
]
EXTRAS = ["apples", "bananas", "bread", "milk", "eggs", "onions", "soap", "yoghurt", "chocolate"]

rng = random.Random(1)
with Path(__file__).with_name("orders.csv").open("w", newline="") as file:
    lines = csv.writer(file, lineterminator="\n")
    lines.writerow(["order", "product", "quantity"])
    for order in range(1001, 2001):
        meals = rng.choices(MEALS, range(len(MEALS) + 3, 3, -1), k=rng.choice([1, 1, 2]))
        wanted = [item for meal in meals for n, item in enumerate(meal) if rng.random() > 0.17 * n]
        for product in dict.fromkeys(wanted + rng.sample(EXTRAS, rng.randint(0, 2))):
            lines.writerow([order, product, rng.choice([1, 1, 1, 2, 3])])
