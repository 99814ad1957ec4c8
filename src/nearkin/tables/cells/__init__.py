"""From cells as they were typed to numbers, dates, text and gaps."""
