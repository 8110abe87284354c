"""From families of itemsets, and rules, to arrays and to the bytes of files."""
