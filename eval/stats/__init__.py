"""Success rates, their intervals, and paired tests."""
