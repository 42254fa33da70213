"""What-if events, and the rules that they put on a day."""
