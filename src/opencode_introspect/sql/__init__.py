"""SQL over five views. They are virtual tables in a database of their own, which holds nothing."""
