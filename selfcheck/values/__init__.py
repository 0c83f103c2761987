"""Amounts, dates, codes and links: finding them, and comparing them by value."""
