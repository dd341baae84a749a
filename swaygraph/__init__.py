"""Learn who really influences whom."""
