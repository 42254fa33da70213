"""Learns a city's parameters from diaries, check-ins and time-use tables."""
