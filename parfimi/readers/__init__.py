"""Files and Python objects, turned into pieces of a database."""
