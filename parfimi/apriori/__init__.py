"""pcApriori (Schlegel, Kiefer, Kissinger and Lehner, SSDBM 2013): counting, level by level."""
