"""Neural heads, their poolings and the one loop that trains them."""
