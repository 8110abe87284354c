"""Market baskets from the IBM Quest model (Agrawal and Srikant, 1994, section 3.3)."""
