"""The experiments of Kessl, "Methods for parallel mining of frequent itemsets" (2012)."""
