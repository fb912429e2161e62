"""Estimate what a model call cost, from list prices, where the app recorded no cost."""
