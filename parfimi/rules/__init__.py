"""Association rules: deriving them from itemsets, filtering them and applying them to baskets."""
